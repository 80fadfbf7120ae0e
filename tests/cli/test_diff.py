"""`diff`: matching across builds, sampling error, the gate and the formats."""

import json
import os
import random

from support.case import ticktally_path
from support.made_up import KERNEL, MS, Frame, MadeUpCase, Sample, samples
from support.page import Browser

USUAL = [*samples(3000, "main parse"), *samples(2000, "main emit"), *samples(400, "main tidy")]
SLOWER = [*USUAL, *samples(900, "main parse")]


def within(module, *names, line=0):
    """One frame, with the later functions inlined into the first."""
    return Frame(module, tuple((name, "a.c" if line else "", line) for name in names))


class DiffCase(MadeUpCase):
    def pair(self, old, new, **new_facts):
        self.make(old, "old")
        self.make(new, "new", **new_facts)

    def diff(self, *arguments, **options):
        return self.ticktally("diff", "old", "new", *arguments, **options)

    def result(self, *arguments, **options):
        return self.json("diff", "old", "new", *arguments, **options)

    def changes(self):
        """Of the rows with weight of their own, in milliseconds."""
        return [(row["name"], row["self"]["change"] // MS) for row in self.result()["rows"]
                if row["self"]["old"] or row["self"]["new"]]


class Matching(DiffCase):
    def test_rows_go_by_absolute_change_not_by_share(self):
        self.pair(USUAL, [*SLOWER[:5000], *SLOWER[5400:], *samples(7, "main fresh")])
        self.assertEqual(self.changes(),
                         [("parse", 900), ("tidy", -400), ("fresh", 7), ("emit", 0)])
        self.assertRegex(self.diff().stdout, r"\n *\+900 ms +\+30.0% +3.00 s +3.90 s .* parse")
        self.assertRegex(self.diff().stdout, r"\n *-400 ms +gone .* tidy.*\n *~\+7.00 ms +new")

    def test_large_recordings_give_the_same_rows(self):
        self.pair(USUAL * 2, SLOWER * 2)
        self.assertEqual(self.changes(), [("parse", 1800), ("emit", 0), ("tidy", 0)])
        totals = {row["name"]: row["total"]["old"] // MS for row in self.result()["rows"]}
        self.assertEqual(totals, {"main": 10800, "parse": 6000, "emit": 4000, "tidy": 800})

    def test_clones_are_their_function(self):
        names = {"a.part.0": "a", "b.isra.0.cold": "b", "c.constprop.12": "c", "d.lto_priv.0": "d",
                 "e.llvm.4A0F12": "e", "f(int) [clone .part.0] [clone .cold]": "f(int)",
                 "g::run::h0123456789abcdef": "g::run", "h[0123456789abcdef]::run": "h::run",
                 "i.cold.1": "i", "j.__uniq.1234": "j", "k() (.llvm.77)": "k()"}
        kept = ["main.partition", "main.cold.func1", "main.func1", "sum(int[16])", "x::hash"]
        self.pair([Sample((name,)) for name in [*names, *kept]],
                  [Sample((name,)) for name in [*names.values(), *kept]])
        self.assertCountEqual(self.changes(), [(name, 0) for name in [*names.values(), *kept]])

    def test_modules_may_be_renamed_and_namesakes_stay_apart(self):
        def build(*modules):
            return [Sample((within(module, "run"),)) for count, module in enumerate(modules)
                    for _ in range(count + 1)]

        self.pair(build("/a/old", "/a/libz.so.1.2", "/a/libq-1.so", "/a/libc.so.6"),
                  build("/b/new", "/b/libz.so.1.3", "/b/libq-2.so", "/b/libc.so.6")[::-1])
        self.assertEqual(self.changes(), [("run", 0)] * 4)

    def test_offsets_of_different_builds_are_not_compared(self):
        self.pair([Sample((within("/old", "old+0x10"),))], [Sample((within("/new", "new+0x20"),))])
        self.assertEqual(self.changes(), [("[unnamed]", 0)])

    def test_inlining_is_no_change(self):
        called = [*samples(300, "main mix"), *samples(100, "main")]
        inlined = [Sample((within("/bin/app", "main", "mix", line=3),))] * 300 + called[300:]
        self.pair(called, inlined)
        self.assertEqual(self.changes(), [("mix", 0), ("main", 0)])
        for old, new in [(called, samples(400, "main")), (samples(400, "main"), inlined)]:
            self.pair(old, new)
            self.assertEqual(self.changes(), [("main", 0)])
            self.assertIn("seems to have inlined", self.diff().stdout)

    def test_recursion_counts_once(self):
        self.pair(samples(5, "a b a b"), samples(7, "a a.part.0"))
        row = next(row for row in self.result()["rows"] if row["name"] == "a")
        self.assertEqual((row["total"]["old"], row["total"]["new"]), (5 * MS, 7 * MS))


class SamplingError(DiffCase):
    def test_the_interval_is_the_exact_one(self):
        self.pair(samples(20, "a"), samples(40, "a"))
        total = self.result()["total"]  # Clopper and Pearson give these for 40 of 60, at 99%.
        self.assertAlmostEqual(total["percent_low"], -2.7, delta=0.5)
        self.assertAlmostEqual(total["percent_high"], 334.7, delta=2)

    def test_heavy_samples_say_less(self):
        for weight, significant in [(1, True), (100, False)]:
            self.pair(samples(1000, "a"), samples(1000, "a")
                      + samples(300 // weight, "a", weight=weight * MS))
            self.assertEqual(self.result()["total"]["significant"], significant)

    def test_noise_passes_among_many_functions_and_at_other_rates(self):
        chance = random.Random(8)

        def recording(period):
            names, time = [], 0
            while (time := time + chance.expovariate(1 / period)) < 3000:
                names.append(f"f{int(300 * chance.random() ** 3)}")
            return [Sample((name,), period * MS) for name in names]

        failed = marked = 0
        for i in range(20):
            self.pair(recording(1), recording([1, 4, 50][i % 3]))
            result = self.result("--fail-above", "0", "-f", "f0", status=None)
            failed += result["gate"]["failed"]
            marked += any(row["self"]["significant"] for row in result["rows"])
        self.assertLessEqual(max(failed, marked), 1)

    def test_a_slower_machine_is_pointed_out(self):
        for new, uniform in [(USUAL * 2, True), (SLOWER, False)]:
            self.pair(USUAL, new)
            self.assertEqual("changed alike" in self.diff().stdout, uniform)


class Gate(DiffCase):
    def test_it_judges_the_total_and_named_functions(self):
        self.pair(USUAL, SLOWER)
        self.assertIn("the total went from 5.40 s to 6.30 s",
                      self.diff("--fail-above", "5%", status=1).stderr)
        self.diff("--fail-above", "15", "--function", "emit")
        for name in "parse", " PARSE ", "parse.part.0", "pa*":
            self.assertRegex(self.diff("--fail-above", "15", "-f", name, status=1).stderr,
                             r"parse.* above the limit of \+15%")
        self.diff("--fail-above", "28", "-f", "parse")
        self.ticktally("diff", "new", "old", "--fail-above", "0", "-f", "parse")

    def test_what_cannot_be_judged_does_not_pass(self):
        self.pair(USUAL, SLOWER)
        self.assertIn("no function matches 'prase'",
                      self.refusal("diff", "old", "new", "--fail-above", "50", "-f", "prase"))
        self.pair(USUAL, [])
        self.assertIn("no samples", self.refusal("diff", "old", "new", "--fail-above", "5"))
        self.assertIn("gone", self.diff().stdout)

    def test_a_function_does_not_pass_by_being_renamed(self):
        self.pair(samples(500, "main parse") + samples(1, "main rare"), samples(650, "main read"))
        self.assertIn("'parse' is gone from the new recording",
                      self.refusal("diff", "old", "new", "--fail-above", "50", "-f", "parse"))
        self.diff("--fail-above", "50", "-f", "rare", "-f", "main")

    def test_a_pass_for_want_of_samples_says_so(self):
        self.pair(samples(100, "main parse"), samples(130, "main parse"))
        for limit, verdict in ("5", "too few samples"), ("35", "130 ms: within the limit"):
            self.assertIn(verdict, " ".join(self.diff("--fail-above", limit).stdout.split()))

    def test_events_must_agree(self):
        self.pair(USUAL, USUAL, events=[("page-faults", "", 1), ("cpu-clock", "ns", MS)])
        self.assertRegex(self.refusal("diff", "old", "new"),
                         r"(?s)of cpu-clock and .* of page-faults.*both have cpu-clock")
        for name in "task-clock", "cpu-clock:pppH", "cpu-clock/period=1000/u":
            self.pair(USUAL, USUAL, events=[(name, "ns", MS)])
            self.diff()

    def test_unlike_recordings_are_warned_of(self):
        kernel = [Sample((Frame("[kernel]", (("read", "", 0),), KERNEL),), kernel=True)] * 900
        self.pair(USUAL + kernel, USUAL, user_only=True, lost=5)
        self.assertRegex(self.diff().stdout, r"Only the old recording sampled the kernel.*\nNew: ")
        result = self.result("--where", "mode=user")
        self.assertEqual(result["total"]["change"], 0)
        self.assertNotIn("sampled the kernel", str(result["notes"]))


class Output(DiffCase):
    def test_the_suffix_names_the_format_and_names_stay_text(self):
        self.pair(USUAL, [Sample(("<b>|*x*\n\x1b[0m",))] * 50)
        for name in "d.MD", "d.json", "d.txt":
            self.diff("-o", name, "--fail-above", "5")
        self.assertIn(r"| \<b\>\|\*x\*\x0a\x1b\[0m |", (self.dir / "d.MD").read_text())
        self.assertFalse(json.loads((self.dir / "d.json").read_text())["gate"]["failed"])
        self.assertIn(r"<b>|*x*\x0a\x1b[0m", (self.dir / "d.txt").read_text())

    def test_mistakes_are_explained(self):
        self.pair(USUAL, USUAL)
        for words, reason in [((), "two recordings"), (("new", "-o", "old"), "one of the rec"),
                              (("new", "-o", "d.svg"), "no format"), (("absent",), "absent"),
                              (("new", "--json", "--markdown"), "two formats"),
                              (("new", "-f", "parse"), "--fail-above")]:
            self.assertIn(reason, self.refusal("diff", "old", *words))

    def test_the_page_shows_what_grew_and_what_is_gone(self):
        self.pair([*samples(3000, "parse"), *samples(400, "tidy")], samples(3900, "parse"))
        self.diff("-o", "d.html")
        browser = Browser()
        self.addCleanup(browser.close)
        shown = browser.do("open", (self.dir / "d.html").as_uri())
        self.assertEqual([row[:2] for row in shown.functions],
                         [["parse", 900 * MS], ["tidy", 400 * MS]])
        self.assertGreater(shown.colour[0], shown.colour[2] + 30)
        self.assertIn("400 ms → 0: −400 ms, gone", browser.do("hover", 0.97, 1).text)
        browser.do("click", "#inverted")
        browser.do("pick", "Widths: new")
        self.assertIn("3.00 s → 3.90 s: +900 ms, +30.0%", browser.do("hover", 0.97, 1).text)


class RealBuilds(DiffCase):
    def run_both(self, new_flags):
        """Side by side, so that a busy machine treats them alike."""
        self.require_perf()
        cpu = min(os.sched_getaffinity(0))
        runs = [self.start(ticktally_path(), "record", "-q", "-F", "5000", "-o", name, "--",
                           self.program("fixed_work.c", name=f"{name}.exe", flags=flags), "5000",
                           preexec_fn=lambda: os.sched_setaffinity(0, [cpu]))
                for name, flags in [("old", ()), ("new", new_flags)]]
        for run in runs:
            self.finish(run)

    def test_the_function_that_was_made_slower_is_first(self):
        self.run_both(("-DPARSE=130", "-DMIX_IS=always_inline", "-w"))
        first = self.result()["rows"][0]
        self.assertEqual((first["name"], first["self"]["significant"]), ("parse", True))
        self.diff("--fail-above", "5", "-f", "parse", status=1)

    def test_one_program_passes_the_gate(self):
        self.run_both(())
        self.diff("--fail-above", "5", "-f", "parse")
