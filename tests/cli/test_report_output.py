"""What report and export show to people: layout, notes, errors and hostile names."""

import json
import re
import unicodedata

from support.made_up import (INFERRED, MS, NO_UNWIND_INFO, TOO_DEEP, Frame, MadeUpCase, Sample,
                             Thread, samples)

SIMPLE = samples(6, "main parse lex") + samples(3, "main emit lex") + samples(1, "main")
VIEWS = ([], ["--tree"], ["--callers"], *(["--by", key] for key in
                                          ("thread", "process", "module", "line")))
COLOUR = re.compile(r"\x1b\[\d+m")
HOSTILE = "a\x1b[2J\x07\n\r;\"\\\x9b\u202e\udcff\udcc0\udc80é z"


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def everywhere(name):
    frame = Frame(f"/lib/{name}", ((name, f"/src/{name}", 3),))
    return [Sample(("main", frame), thread=Thread(name, 7, name, 7))]


class Layout(MadeUpCase):
    def test_flat(self):
        self.make(SIMPLE)
        self.assertEqual(self.report(), """\
profile.tally: app
10 samples: 10.0 ms of cpu-clock in 3.00 s
100.0% in user mode, 0.0% in the kernel.

   Self     Time   Total  Function  Module
  90.0%  9.00 ms   90.0%  lex       app
  10.0%  1.00 ms  100.0%  main      app
      -        -   60.0%  parse     app
      -        -   30.0%  emit      app

100.0% of the stacks reach their thread's first frame.
""")
        rows = self.json("report", "--sort", "total")["functions"]
        self.assertEqual([row["name"] for row in rows], ["main", "lex", "parse", "emit"])

    def test_trees(self):
        self.make(SIMPLE)
        self.assertIn("""
 100.0%  10.0%  main  [app]
  60.0%      -  |- parse
  60.0%  60.0%  |  > lex
  30.0%      -  `- emit
  30.0%  30.0%     > lex
""", self.report("--tree"))
        self.assertIn("""
  90.0%  lex  [app]
  60.0%  |- parse
  60.0%  |  < main
  30.0%  `- emit
  30.0%     < main
""", self.report("--callers", "lex"))

    def test_callers_tells_a_file_from_a_function(self):
        self.make(SIMPLE)
        self.make(samples(1, "other"), "saved")
        self.write("parse", "a program named like a function")

        def roots(*arguments):
            nodes = json.loads(self.report("--json", *arguments))["callers"]
            return [node["name"] for node in nodes if not node["depth"]]

        self.assertEqual(roots("--callers"), ["lex", "main"])
        self.assertEqual(roots("--callers", "parse"), ["parse"])
        self.assertEqual(roots("--callers=emit", "profile.tally"), ["emit"])
        self.assertEqual(roots("--callers", "saved"), ["other"])
        self.write("cut.data", "no recording")
        self.assertIn("cut.data", self.refusal("report", "--callers", "cut.data").split("'")[0])
        self.assertEqual(roots("saved", "--callers", "--limit", "9"), ["other"])
        self.assertIn("gone.tally", self.refusal("report", "--callers", "gone.tally"))

    def test_the_text_is_limited_and_json_is_not(self):
        self.make([Sample((f"f{i}",)) for i in range(100)])
        self.assertIn("75 more functions, with 75.0%", self.report())
        self.assertIn("1 more function,", self.report("-n99"))
        self.assertNotIn("more", self.report("--limit", " ALL"))
        self.assertEqual(len(self.json("report")["functions"]), 100)

    def test_deep_stacks_stay_short(self):
        for middle, mark in ((["f"] * 10000, "f  (recursive)"),
                             (["f", "g", "h"] * 3333, "h  (recursive, cycle of 3)"),
                             ([f"f{i}" for i in range(10000)], "more frames")):
            self.make([Sample(("main", *middle, "leaf"))])
            for view in ("--tree", "--callers"):
                text = self.report(view)
                self.assertLess(text.count("\n"), 25)
                for word in ("main", mark, "leaf"):
                    self.assertIn(word, text)
                self.assertGreater(self.report(view, "--expand").count("\n"), 10000)
            self.assertEqual(len(self.folded()[0].frames), len(middle) + 2)

    def test_every_view_fits_the_terminal(self):
        name = "std::vector<" + "漢字, " * 40 + ">::push_back"
        forks = [Sample((*(f"f{j}" for j in range(i)), name)) for i in range(60)]
        self.make(everywhere(name) * 40 + forks, command=("app", name, "x"),
                  warnings=[name], lost=5)
        for view in VIEWS:
            self.assertIn(name, self.report(*view))
            for columns in (30, 41, 80, 132):
                text = COLOUR.sub("", self.on_terminal("report", *view, columns=columns))
                widest = max(text.split("\n"), key=width)
                self.assertLessEqual(width(widest), columns, widest)
        self.assertRegex(self.on_terminal("report"), "std::vector<.*….*push_back")

    def test_colour_needs_a_willing_terminal(self):
        self.make(SIMPLE)
        for view in VIEWS:
            self.assertRegex(self.on_terminal("report", *view), COLOUR)
            self.assertNotIn("\x1b", self.report(*view))
            for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
                self.assertNotIn("\x1b", self.on_terminal("report", *view, env=env))
            self.assertTrue(self.on_terminal("report", *view, columns=120,
                                             env={"LANG": "C"}).isascii())


class Notes(MadeUpCase):
    def assert_noted(self, pattern):
        for view in VIEWS[:4]:
            self.assertRegex(self.report(*view), f"note: .*{pattern}")
            self.assertRegex("\n".join(self.json("report", *view)["notes"]), pattern)

    def test_a_whole_recording_has_none(self):
        self.make(SIMPLE, user_time=11 * MS)
        self.assertEqual(self.json("report")["notes"], [])

    def test_losses(self):
        self.make(SIMPLE, lost=30, throttled=2, warnings=["libx.so was missing"])
        self.assert_noted(r"30 samples \(75.0%\) lost")
        self.assert_noted("throttled sampling 2 times")
        self.assert_noted("libx.so was missing")
        self.assertIn("lost", self.ticktally("export", "--format", "folded").stderr)

    def test_cut_stacks(self):
        self.make(samples(5, "a", quality=INFERRED) + samples(3, "b", quality=TOO_DEEP)
                  + samples(2, "c", quality=NO_UNWIND_INFO))
        self.assert_noted(r"5 stacks are cut.*50.0%.*\(3\).*\(2\)")
        self.assertEqual(self.json("report")["stacks"],
                         {"whole": 0, "inferred": 5, "cut": {"too_deep": 3, "no_unwind_info": 2}})

    def test_time_without_samples(self):
        self.make(SIMPLE, user_only=True, user_time=60 * MS, system_time=40 * MS)
        self.assert_noted("Kernel time was not sampled: 40.0 ms, or 40.0%.*perf_event_paranoid=1")
        self.assert_noted("No sample covers 50.0 ms, or 50.0%")
        for columns in range(50, 130, 10):
            self.assertIn("`sudo sysctl kernel.perf_event_paranoid=1`",
                          self.on_terminal("report", columns=columns))

    def test_unfinished(self):
        self.make(SIMPLE, finished=False)
        self.assert_noted("unfinished")

    def test_no_samples(self):
        self.make([])
        for view in VIEWS:
            self.assertIn("There are no samples", self.report(*view))
            self.assertEqual(self.json("report", *view)["samples"], 0)
        self.assertEqual(self.folded(), [])


class Filters(MadeUpCase):
    def test_the_closest_kind_of_match_wins(self):
        self.make([Sample((name,)) for name in ("run", "Run", "rerun", "db::open(int)", "reopen")])
        for pattern, names in ((" run ", ["run"]), ("RUN", ["Run", "run"]),
                               ("open", ["db::open(int)"]), ("eru", ["rerun"]),
                               ("re*n", ["reopen", "rerun"])):
            rows = self.json("report", "--function", pattern)["functions"]
            self.assertEqual([row["name"] for row in rows], names)
        self.assertIn("Only function rerun: 1 sample", self.report("-f", "eru"))

    def test_what_matches_nothing_says_what_exists(self):
        self.make(SIMPLE + samples(1, "idle", thread=Thread("pool-1", 101), time=2000 * MS))
        for arguments, pattern in (
            ("--function nope", "function matches 'nope'(?s:.*)lex, "),
            ("--callers nope", "function matches 'nope'(?s:.*)lex, "),
            ("--thread 1", r"thread matches '1'(?s:.*)app \(100\), pool-1 \(101\)"),
            ("--thread app --thread nope", "thread matches 'nope'"),
            ("--process nope", r"app \(100\)"),
            ("--module nope", "are: app"),
            ("--event nope", "has: cpu-clock"),
            ("--time 5-6", "between 0.000 s and 2.000 s"),
            ("--thread pool-1 --function lex", "thread pool-1; function lex"),
        ):
            self.assertRegex(self.refusal("report", *arguments.split()), pattern)

    def test_time_ranges(self):
        self.make([Sample(("f",), time=i * 100 * MS) for i in range(30)])
        for text, count in (("1-2", 10), (" 1.5 S - 2s ", 5), ("200-500ms", 3), ("0.1..0.3", 2),
                            ("-1", 10), ("2500ms-", 5), ("500ms-1", 5), ("-1min", 30)):
            self.assertEqual(self.json("report", "--time", text)["samples"], count, text)
        for text in ("2-1", "1", "-", "0-0", "1,5-2", "a-b", "1-2parsecs", "1-99999999999999h"):
            self.assertIn("--time cannot be", self.refusal("report", "--time", text))


class Names(MadeUpCase):
    def test_they_stay_text(self):
        self.make(everywhere(HOSTILE), command=(HOSTILE,), warnings=[HOSTILE])
        outputs = [self.refusal("report", "--thread", HOSTILE + "?")]
        for view in VIEWS:
            outputs += [self.report(*view), COLOUR.sub("", self.on_terminal("report", *view)),
                        self.report("--json", *view)]
            json.loads(outputs[-1])
        for output in outputs:
            self.assertTrue(output.replace("\n", "").isprintable(), output)
        self.assertEqual(self.json("report")["functions"][0]["name"],
                         "a\x1b[2J\x07\n\r;\"\\\x9b\u202e\\xff\\xc0\\x80é z")

    def test_folded_lines_stay_whole(self):
        self.make(everywhere(HOSTILE))
        spelt = r'a\x1b[2J\x07\x0a\x0d:"\\xc2\x9b\xe2\x80\xae\xff\xc0\x80é z'
        self.assertEqual([stack.text for stack in self.folded()], [f"{spelt};main;{spelt}"])

    def test_folded_names_that_readers_would_misread(self):
        self.make([Sample((name,), thread=Thread("{t")) for name in ("a;b", "a:b", "step 12")]
                  + [Sample(("f",), thread=Thread(""))])
        self.assertEqual(self.ticktally("export", "--format", "folded").stdout,
                         "[unnamed];f 1\n_t;a:b 2\n_t;step_12 1\n")


class Files(MadeUpCase):
    def test_export_to_a_file(self):
        self.make(SIMPLE)
        self.assertEqual(self.ticktally("export", "-o", "out.FOLDED", "-f", "emit").stdout, "")
        self.assertEqual((self.dir / "out.FOLDED").read_text(), "app;main;emit;lex 3\n")
        self.assertIn("--format folded", self.refusal("export"))

    def test_a_failed_export_destroys_nothing(self):
        self.make(SIMPLE)
        (self.dir / "link").symlink_to("profile.tally")
        self.assertIn("recording itself", self.refusal("export", "--format=folded", "-o", "link"))
        kept = self.write("kept.folded", "old")
        self.refusal("export", "-o", kept, "--thread", "nope")
        self.assertEqual(kept.read_text(), "old")
        self.assertEqual(self.json("report")["samples"], 10)

    def test_a_full_disk_is_an_error(self):
        self.make([Sample((f"function{i}",)) for i in range(2000)])
        self.assertIn("No space", self.refusal("export", "--format", "folded", "-o", "/dev/full"))
        with open("/dev/full", "w") as full:
            for arguments in (["report"], ["report", "--json"], ["export", "--format", "folded"]):
                self.assertIn("No space", self.refusal(*arguments, stdout=full))
