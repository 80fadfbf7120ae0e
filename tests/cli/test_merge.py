"""merge, export --format tally, and how export chooses its format."""

import gzip
import os
from collections import Counter

from support.made_up import MS, TOO_DEEP, Frame, MadeUpCase, Sample, Thread, samples

INLINED = Frame("/lib/libz.so", (("deflate", "deflate.c", 10), ("longest_match", "match.c", 7)))
FIRST = (samples(3, "main parse") + samples(2, "lex", quality=TOO_DEEP)
         + [Sample(("main", INLINED), weight=5 * MS, thread=Thread("worker", 101))]
         + samples(4, "main touch", event=1, weight=7))
SECOND = (samples(2, "main touch", weight=9) + samples(5, "main emit", event=1)
          + samples(1, "main parse", event=1))
CLOCK, FAULTS = ("cpu-clock", "ns", MS), ("page-faults", "", 7)


class Recordings(MadeUpCase):
    def setUp(self):
        super().setUp()
        self.make(FIRST, "a.tally", events=(CLOCK, FAULTS), lost=2, warnings=["no names"])
        self.make(SECOND, "b.tally", events=(FAULTS, CLOCK), lost=3, warnings=["no names"])

    def weights(self, *arguments):
        return Counter({stack.text: stack.count for stack in self.folded(*arguments, "--weight")})


class Merging(Recordings):
    def test_every_stack_of_every_event_adds_up(self):
        self.ticktally("merge", "-o", "all.tally", "a.tally", "b.tally")
        for event in ("cpu-clock", "page-faults"):
            self.assertEqual(self.weights("all.tally", "-e", event),
                             self.weights("a.tally", "-e", event)
                             + self.weights("b.tally", "-e", event))
        info = self.info("all.tally")
        self.assertEqual((info["lost"], info["finished"], info["warnings"]),
                         (5, True, ["no names"]))
        names = [row["name"] for row in self.json("report", "all.tally")["functions"]]
        self.assertEqual(names.count("parse"), 1)

    def test_more_threads_than_the_writer_keeps(self):
        self.make([Sample(("main",), thread=Thread(f"t{tid}", tid)) for tid in range(1, 9001)])
        self.ticktally("merge", "-o", "all.tally", *["profile.tally"] * 3)
        self.assertEqual(self.weights("all.tally"),
                         {f"t{tid};main": 3 * MS for tid in range(1, 9001)})

    def test_a_thread_goes_on_from_file_to_file(self):
        self.make(samples(1, "main"), "far.tally", host="far")
        self.ticktally("merge", "-o", "all.tally", "a.tally", "far.tally", "b.tally")
        for key, plural, weights in [("thread", "threads", [11, 5, 1]),
                                     ("process", "processes", [16, 1])]:
            rows = self.json("report", "all.tally", "--by", key)[plural]
            self.assertEqual([row["self"] / MS for row in rows], weights)

    def test_builds_of_one_program_share_their_rows(self):
        self.require_perf()
        for name in "12":
            self.write("app.c", f"int main(void) {{ for (volatile int i={name}; i<1e8;) i++; }}")
            self.execute("cc", "-g", "-Wl,--build-id", "-o", "app", "app.c")
            self.record("./app", flags=("-q", "-o", name))
        self.ticktally("merge", "-o", "profile.tally", "1", "2")
        for view, row in [([], " main "), (["--by", "symbol"], " main "), (["--tree"], " main "),
                          (["--by", "line"], " app.c:1 ")]:
            self.assertEqual(self.report(*view).replace("\n", " ").count(row), 1, view)

    def test_odd_inputs_are_named(self):
        self.make(samples(1, "main"), "faults.tally", events=(FAULTS,))
        self.write("cut.tally", (self.dir / "a.tally").read_bytes()[:-5])
        said = self.ticktally("merge", "-o", "all.tally", "a.tally", "b.tally", "faults.tally",
                              "cut.tally").stderr
        for words in ("faults.tally has no cpu-clock", "cut.tally: the file is cut short",
                      "cut.tally is unfinished"):
            self.assertIn(words, said)
        self.assertNotRegex(said, r"\b[ab]\.tally")

    def test_a_failure_replaces_nothing(self):
        self.write("all.tally", "earlier")
        self.assertIn("nope", self.refusal("merge", "-o", "all.tally", "a.tally", "nope"))
        self.assertIn("also among", self.refusal("merge", "-o", "./a.tally", "a.tally", "b.tally"))
        self.assertIn("needs an output", self.refusal("merge", "a.tally"))
        self.assertEqual((self.dir / "all.tally").read_text(), "earlier")
        self.assertCountEqual(os.listdir(self.dir), ["a.tally", "b.tally", "all.tally"])


class Copying(Recordings):
    def test_a_copy_reads_the_same_and_is_private(self):
        self.ticktally("export", "a.tally", "-o", "copy.tally")
        for view in (["--by", "line"], ["--tree"], ["--by", "thread"], ["-e", "page-faults"]):
            self.assertEqual(self.json("report", "copy.tally", *view),
                             self.json("report", "a.tally", *view))
        self.assertEqual((self.dir / "copy.tally").stat().st_mode & 0o777, 0o600)

    def test_an_earlier_recording_is_kept(self):
        earlier = (self.dir / "b.tally").read_bytes()
        (self.dir / "b.tally").chmod(0o644)
        self.ticktally("export", "a.tally", "-o", "b.tally")
        self.assertEqual(self.weights("b.tally"), self.weights("a.tally"))
        self.assertEqual((self.dir / "b.tally").stat().st_mode & 0o777, 0o600)
        refused = self.ticktally("export", "b.tally.old", "-o", "b.tally", status=2)
        self.assertIn("would replace the recording itself", refused.stderr)
        self.assertEqual((self.dir / "b.tally.old").read_bytes(), earlier)

    def test_names_that_cannot_be_honoured_are_refused(self):
        for name, cause in [("x.tally.gz", "compressed already"), ("x.svg", "x.svg suggests none")]:
            self.assertIn(cause, self.ticktally("export", "a.tally", "-o", name, status=2).stderr)
            self.assertFalse((self.dir / name).exists())

    def test_a_filter_leaves_the_rest_out(self):
        self.ticktally("export", "a.tally", "--thread", "worker", "-o", "part.tally")
        self.assertEqual(self.weights("part.tally"), {"worker;main;deflate;longest_match": 5 * MS})
        self.assertIn("only some samples", self.info("part.tally")["warnings"][-1])

    def test_attached_values_are_kept(self):
        self.record(self.program("spin.c"), "1", flags=("-q", "-e", "page-faults", "-c", "1"))
        self.ticktally("merge", "-o", "all.tally", "b.tally", "profile.tally")
        before, after = ({row["name"]: row["self"] for row in
                          self.json("report", name, "--by", "mapping")["values"]}
                         for name in ("profile.tally", "all.tally"))
        self.assertGreater(len(before), 2)
        self.assertEqual({name: after.get(name) for name in before}, before)


class Formats(Recordings):
    def test_the_name_of_the_output_decides(self):
        def exported(*arguments):
            self.ticktally("export", "a.tally", *arguments)
            content = (self.dir / arguments[-1]).read_bytes()
            return gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content

        for name, wanted in [("x.HTML", "html"), ("x.pb.gz", "pprof"), ("x.pprof", "pprof"),
                             ("x.json", "firefox"), ("x.json.gz", "firefox"),
                             ("callgrind.out.7", "callgrind"), ("x.script", "script"),
                             ("x.folded.gz", "folded")]:
            with self.subTest(name):
                self.assertEqual(exported("-o", name), exported("--format", wanted, "-o", "named"))
                self.assertEqual((self.dir / name).read_bytes()[:2] == b"\x1f\x8b",
                                 name.endswith(".gz") or wanted == "pprof")

    def test_a_page_is_not_poured_onto_a_terminal(self):
        self.assertEqual(self.on_terminal("export", "a.tally", "--format", "html"), "")
        self.assertIn("<html", (self.dir / "profile.html").read_text())
