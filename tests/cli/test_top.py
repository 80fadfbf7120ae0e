"""top, as a user sees it in tmux."""

import errno
import os
import re
import signal
import subprocess

from support import PROGRAMS
from support.made_up import MS, Frame, MadeUpCase, Sample, Thread, samples
from support.tmux import Tmux

WORKER = Thread("worker", 101)
SAMPLES = [*samples(50, "main parse lex"), *samples(5, "main parse grow alloc"),
           *samples(15, "main emit alloc"), *samples(30, "start work crunch", thread=WORKER),
           *samples(7, "main touch", event=1, weight=1)]
EVENTS = (("cpu-clock", "ns", MS), ("page-faults", "count", 1))


class TopCase(MadeUpCase):
    def browse(self, made=SAMPLES, *arguments, **options):
        self.make(made, events=EVENTS)
        tmux = Tmux(self)
        tmux.launch("top", *arguments, **options)
        tmux.see("q quit")
        return tmux


class Browsing(TopCase):
    def test_the_three_views(self):
        tmux = self.browse()
        tmux.see(r"^> +50\.0% +50\.0% +50\.0 ms +lex +app\n.*30\.0%.*crunch.*\n.*20\.0%.*alloc")
        tmux.press("s")
        tmux.see(r"Total +Self", r"^> +70\.0% +70\.0 ms +main")
        tmux.press("Tab")
        tmux.see(r"\[2 Top-down\]", r"55\.0%.*▾ parse", r"5\.0%.*▸ grow")
        tmux.press("Left")
        tmux.see("▸ main", "crunch", absent="parse")
        tmux.press("+")
        tmux.see(r"▾ grow.*\n +5\.0% +5\.0%.* alloc")
        tmux.press("3", "Down", "Down", "Right")
        tmux.see(r"^>.*20\.0%.*▾ alloc.*\n.*15\.0%.*▸ emit.*\n.* 5\.0%.*▸ grow")
        tmux.press("?")
        tmux.see("Keys and notes", "q back")
        tmux.press("q", "q")
        tmux.see_status(0)

    def test_search_opens_what_hides_a_match(self):
        tmux = self.browse()
        tmux.press("2", "-", "/")
        tmux.enter(" ALLOC ")
        tmux.see(r"^> +5\.0%.* alloc")
        tmux.press("n")
        tmux.see(r"^> +15\.0%.* alloc")
        tmux.press("N", "/", "z", "é", "BSpace", "Enter")
        tmux.see(r"^> +5\.0%.* alloc", "Nothing here has 'z'")

    def test_choosing_a_thread_and_an_event(self):
        tmux = self.browse()
        tmux.press("t")
        tmux.see(r"All threads.*\n.*70\.0%.*app.*\n.*30\.0%.*worker")
        tmux.press("End", "Enter")
        tmux.see(r"Only thread.*worker", r"100\.0%.*crunch", absent="lex")
        tmux.press("Escape")
        tmux.see(r"50\.0%.*lex")
        tmux.press("e", "Down", "Enter")
        tmux.see("7 page-faults", r"100\.0% +7 +touch")

    def test_any_size_will_do(self):
        tmux = self.browse([sample for n in range(60) for sample in samples(60 - n, f"f{n}")])
        tmux.press("End")
        for columns, rows, *expected in ((20, 3, "^>.*f59", "q quit"), (1, 1, "^q"),
                                         (30, 6, "^>.*f59", "Flat"),
                                         (150, 70, " f0 .{90,}app$", "^>.*f59")):
            tmux.resize(columns, rows)
            tmux.see(*expected)

    def test_a_deep_tree_keeps_its_names_in_sight(self):
        tmux = self.browse(samples(1, " ".join(f"level{n}" for n in range(500))))
        tmux.press("2", "End")
        tmux.see("^>.* level499 +app", " level490 ")

    def test_names_stay_text_and_columns_stay_straight(self):
        names = ["日本語", "e\u0301te\u0301", "\033]0;owned\a\033[2J", "a\u202eb\udcff", "%s%n",
                 "語" * 90]
        tmux = self.browse([sample for name in names for sample in samples(1, name)])
        screen = tmux.see(re.escape(r"\x1b]0;owned\x07\x1b[2J"), "%s%n", "語…語",
                          re.escape(r"a\xe2\x80\xaeb\xff"), "日本語", "e\u0301te\u0301")
        rows = [row for row in screen.splitlines() if "16.7%" in row]
        self.assertEqual([len(re.sub("[日本語]", "xx", row).replace("\u0301", "")) for row in rows],
                         [80] * len(names), screen)
        tmux.press("q")
        tmux.see_status(0)
        tmux.launch("top", before="LC_ALL=C")
        self.assertTrue(tmux.see(re.escape(r"\xe6\x97\xa5"), r"16\.7%", "q quit").isascii())

    def test_a_recording_on_standard_input(self):
        tmux = self.browse(SAMPLES, "-", "-t", "worker", before="cat profile.tally |")
        tmux.see("standard input", r"100\.0%.*crunch")
        tmux.press("q")
        tmux.see_status(0)

    def test_enter_tells_modules_of_one_name_apart(self):
        first, second = (Sample((Frame(f"/{name}/libw.so", (("work", f"/src/{name}.c", 7),)),))
                         for name in "ab")
        tmux = self.browse([first, first, second])
        for view in "123":
            tmux.press(view, "Down", "Enter")
            tmux.see(r"\[Source\]", "/src/b.c", absent="/src/a.c")
            tmux.press("q")
            tmux.see("q quit")

    def test_enter_opens_at_the_hottest_line(self):
        self.write("spin.c", (PROGRAMS / "spin.c").read_text())
        self.record(self.program("spin.c"), "200")
        tmux = Tmux(self, 100)
        tmux.launch("top", "--source-map", f"{PROGRAMS}={self.dir}")
        tmux.see("^>.* spin ")
        tmux.press("Enter")
        tmux.see(r"\[Source\]", r"^>.*% +\d+ +BURN\(milliseconds\);")
        tmux.press("Tab")
        tmux.see(r"\[Instructions\]", r"^>.*% +[0-9a-f]+ +[a-z]+.*spin\.c:\d+")
        tmux.press("q")
        tmux.see(r"\[1 Flat\]", "^>.* spin ")


class Restoring(TopCase):
    def test_however_it_ends_or_stops(self):
        self.make(SAMPLES, events=EVENTS)
        tmux = Tmux(self)
        usual = tmux.state()
        endings = {"q": 0, "C-c": 130, "C-z": 148, signal.SIGTERM: 143, signal.SIGHUP: 129,
                   signal.SIGABRT: 134}
        for ending, status in endings.items():
            with self.subTest(ending):
                tmux.launch("top")
                tmux.see("q quit")
                self.assertNotEqual(tmux.state(), usual)
                if isinstance(ending, str):
                    tmux.press(ending)
                else:
                    os.kill(tmux.pid(), ending)
                tmux.see_status(status)
                self.assertEqual(tmux.state(), usual)
        tmux.resize(60, 20)
        tmux.enter("fg")
        tmux.see("q quit", "lex")
        tmux.press("Down")
        tmux.see("^>.*crunch")
        tmux.press("C-c")
        tmux.see_status(130)
        self.assertEqual(tmux.state(), usual)

    def test_refusals(self):
        self.make(SAMPLES, events=EVENTS)
        self.assertRegex(self.refusal("top"), "needs a terminal.*\n.*ticktally report")
        self.assertIn("not both", self.refusal("top", "-a", "profile.tally"))
        self.assertIn("applies to live", self.refusal("top", "--off-cpu"))
        tmux = Tmux(self, 120)
        usual = tmux.state()
        # ncurses itself leaks a block when it does not know the terminal.
        unknown = "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 TERM=nonesuch"
        for before, arguments, message in ((unknown, (), "unknown.*\n.*ticktally report"),
                                           ("TERM=dumb", (), "cursor.*\n.*ticktally report"),
                                           ("", ("absent.tally",), "ticktally: .*absent.tally"),
                                           ("", ("-p", 99999999), "ticktally: .*99999999")):
            tmux.launch("top", *arguments, before=before)
            tmux.see(message)
            tmux.see_status(2)
            self.assertEqual(tmux.state(), usual)


class Live(TopCase):
    def crowd(self):
        process = self.start(self.program("crowd.c"), "split", stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_with_ptrace_the_process_outlives_an_interruption(self):
        process = self.crowd()
        tmux = Tmux(self)
        tmux.launch("top", "-p", process.pid, before=f"{self.program('deny_perf.c')} {errno.EPERM}")
        tmux.see("with ptrace", " heavy")
        tmux.press("C-c")
        tmux.see_status(130)
        self.finish(process, input="")

    def test_the_place_is_kept_through_refreshes_a_pause_and_the_end(self):
        self.require_perf()
        process = self.crowd()
        tmux = Tmux(self)
        tmux.launch("top", "-p", process.pid, "-F", "500")
        tmux.see("^Live", "^>.* heavy", " light")
        tmux.press("3", "Down", "Right", "p")
        place = r"^>.*▾ light.*\n.* split"
        count = re.search(r"[\d,]+ samples", tmux.see("^Paused", place))[0]
        self.finish(process, input="")
        tmux.see("has ended", count)
        tmux.press("p")
        tmux.see("^Ended", place, absent=count)
        tmux.press("q")
        tmux.see_status(0)
        self.assertFalse(list(self.dir.glob("*.tally")))
