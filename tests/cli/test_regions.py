"""Regions, as `stat --regions` and `record` show them."""

import csv
import errno
import json

from support import Case, ticktally_path
from support.fixtures import BUILD

NESTED = ("+outer", "nap", "+inner", "nap", "nap", "-inner", "-outer")


def region_rows(text):
    rows = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    return {(row["region"], row["measure"]): (row["inclusive"], row["exclusive"])
            for row in rows if row.get("kind") == "region"}


class Regions(Case):
    def setUp(self):
        super().setUp()
        self.marks = self.write("marks", (BUILD / "tests/marks_regions").read_bytes(), 0o755)

    def stat(self, *words, flags=(), **options):
        return self.ticktally("stat", "--regions", *flags, "--", self.marks, *words, **options)

    def rows(self, *words, flags=(), **options):
        return region_rows(self.stat(*words, flags=("-j", *flags), **options).stderr)

    def tallies(self, *words, **options):
        return {key: float(value[0])
                for key, value in self.rows(*words, flags=("-n",), **options).items()
                if key[1] != "time"}

    def check_nested(self, rows):
        for measure, least in (("context-switches", 10), ("time", 20), ("task-clock", 0)):
            whole, own = map(float, rows["outer", measure])
            inner = float(rows["inner", measure][0])
            self.assertGreater(own, least)
            self.assertGreater(inner, 2 * least)
            self.assertAlmostEqual(whole, own + inner, places=5)

    def test_the_default_events(self):
        self.check_nested(self.rows(*NESTED))

    def test_where_perf_events_are_refused(self):
        done = self.execute(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "stat",
                            "--regions", "-j", "--", self.marks, *NESTED)
        rows = region_rows(done.stderr)
        self.check_nested(rows)
        self.assertEqual(rows["inner", "cycles"], ("<not supported>",) * 2)

    def test_an_event_that_only_the_program_is_refused(self):
        self.require_perf()
        done = self.ticktally("stat", "--regions", "-j", "-e", "alignment-faults", "--",
                              self.program("deny_perf.c"), errno.EPERM, self.marks, "+a", "-a")
        self.assertIn(("<not counted>",) * 2, region_rows(done.stderr).values())

    def test_threads_children_and_execs(self):
        for word, calls in (("thread", 3), ("fork", 3), ("exec", 2)):
            self.assertEqual(self.tallies("+a", "-a", word, "+a", "-a"), {("a", "calls"): calls})

    def test_a_child_may_end_what_its_parent_began(self):
        self.assertEqual(self.tallies("+a", "fork", "+b", "-b", "-a"),
                         {("a", "calls"): 1, ("b", "calls"): 2})

    def test_however_the_program_ends(self):
        for word, status in (("return", 0), ("_exit", 0), ("exec", 0), ("die", 137)):
            self.assertEqual(self.tallies("+a", "+b", "-b", word, status=status),
                             {("a", "calls"): 0, ("a", "never-ended"): 1, ("b", "calls"): 1})

    def test_the_text_form_names_each_fault(self):
        text = self.stat("+a", "-stray", "-a", "+open", "+", "-").stderr
        self.assertRegex(text, r"\n a \(1 call\)\n +[\d.]+ \S+ +[\d.]+ \S+  time\n")
        for note in ("stray: 1 unbalanced end", "open: 1 call never ended", "1 to 255 bytes"):
            self.assertIn(note, text)

    def test_repeats_show_the_mean_run(self):
        rows = self.rows("+a", "-a", "+a", "-a", "-b", flags=("-r", 3))
        self.assertEqual((rows["a", "calls"][0], rows["b", "unbalanced-ends"][0]), ("2.00", "3"))

    def test_the_program_listens_too(self):
        done = self.stat("+a", "-a", "+b", "start", "+a", "-a", "-b", "fetch", flags=("-j",))
        self.assertEqual(done.stdout, "a 1\n")
        self.assertEqual(region_rows(done.stderr)["a", "calls"][0], "2")

    def test_names_stay_text(self):
        name = '=1,"%s\n\x1b[2J'
        words = (f"+{name}", f"-{name}", f"-{name}")
        self.assertEqual(self.tallies(*words)[name, "calls"], 1)
        self.assertNotIn("\x1b", self.stat(*words).stderr)
        rows = list(csv.reader(self.stat(*words, flags=("-n", "-x,")).stderr.splitlines()))
        self.assertEqual(rows[0], ["region", r'\x3d1\x2c"%s\x0a\x1b[2J', "calls", "1", "1", "",
                                   "100.00"])

    def test_a_program_without_regions_is_told_how_to_add_them(self):
        self.assertIn("tt_region_begin", self.stat().stderr)

    def test_a_program_that_scribbles_on_the_totals(self):
        words = ("+a", "-a", "scribble", "+b", "-b", "exec", "+c", "-c")
        self.assertIn(("", "too-deep"), self.rows(*words))
        self.assertNotIn("\x1b", self.stat(*words).stderr)

    def test_a_stale_variable_is_ignored(self):
        other = self.write("other", "mine")
        self.execute(self.marks, "+a", "-a", env={"TICKTALLY_REGIONS": str(other)})
        self.assertEqual(other.read_text(), "mine")

    def test_what_does_not_go_with_regions(self):
        for flags in (("-I", 10), ("-r", 0), ("-a",), ("-p", 1)):
            self.assertIn("leave out", self.stat(flags=flags, status=125).stderr)

    def test_samples_carry_the_path(self):
        self.record(self.marks, "+a", "+b", "burn", "-b", "+c", "+lost", "-c", "burn", "+d",
                    "fork", "burn", "-d", "-a")
        rows = self.json("report", "--by", "region")["regions"]
        self.assertEqual({row["name"] for row in rows if row["self"] >= 20_000_000},
                         {"a", "a/b", "a/d"})

    def test_a_recording_warns_of_faults(self):
        for words, expected in ((("+a", "+b", "-b", "-a"), []),
                                (("+a", "+b", "-a", "-c"), ["2 region ends were unbalanced"]),
                                (("+", "-"), ["1 region was badly named or too deep"])):
            self.record(self.marks, *words)
            self.assertEqual([note.split(",")[0] for note in self.info()["warnings"]
                              if "region" in note], expected)

    def test_a_filter_keeps_nested_regions(self):
        self.record(self.marks, "+ab", "burn", "-ab", "+a", "burn", "+b", "burn", "-b", "-a")
        for name, kept in (("a", {"a", "a/b"}), (" B ", {"a/b"}), ("a/b", {"a/b"}), ("ab", {"ab"})):
            rows = self.json("report", "--by", "Region", "--region", name)["regions"]
            self.assertEqual({row["name"] for row in rows}, kept, name)
