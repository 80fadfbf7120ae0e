"""Exports as `go tool pprof` and callgrind_annotate read them, against the report's figures."""

import gzip
import os
import re
from collections import Counter

from support.fixtures import BUILD, require
from support.made_up import INFERRED, MS, TOO_DEEP, Frame, MadeUpCase, Sample, Thread, samples

# Each name, and how it is shown.
HOSTILE = {name: name for name in (
    "a;b", "two words 12", '"quoted"', "<b>&amp;</b>", "(7) seven", "(1)", "f(int)", "# hash",
    "fn=x", "std::map<int, char>::at", "größe")} | {
    "line\ncalls=1 0": r"line\x0acalls=1 0", "\x1b[31mred\r": r"\x1b[31mred\x0d",
    os.fsdecode(b"bad\xff"): r"bad\xff"}
WORKER = Thread("worker", 201, "server", 200)
INLINED = Frame("/bin/app", (("outer", "/src/a.c", 10), ("middle", "/src/b.h", 20),
                             ("inner", "/src/b.h", 30)))
MIXED = [*samples(3, "main walk walk walk leaf"), *samples(2, "main ping pong ping pong ping"),
         *samples(5, "walk leaf", thread=WORKER, weight=7), *samples(1, "main", quality=INFERRED),
         *samples(2, "pong leaf", quality=TOO_DEEP), Sample(()), Sample((), quality=TOO_DEEP),
         Sample(("main", INLINED)), Sample(("main", INLINED, INLINED, "leaf")),
         Sample(("main", Frame("[kernel]", (("schedule", "", 0),))), kernel=True)]


def is_marker(name):
    return re.match(r"\[(cut\]|thread |process )", name)


class Checks:
    """What must hold in both formats. `load` gives the total and {name: (self, total)}."""

    def export(self, *arguments):
        self.ticktally("export", "--format", self.FORMAT, "-o", "exported", *arguments)

    def assert_agrees(self, *arguments):
        self.export(*arguments)
        total, rows = self.load()
        report = self.json("report", "--limit", "0", *arguments)
        self.assertEqual(total, report["weight"])
        self.assertEqual(sum(own for own, _ in rows.values()), total)
        namesakes = Counter(row["name"] for row in report["functions"])
        expected = {row["name"]: (row["self"], row["total"]) for row in report["functions"]
                    if namesakes[row["name"]] == 1}
        self.assertTrue(expected)
        self.assertEqual({name: row for name, row in rows.items() if not is_marker(name)
                          and namesakes[name.split(" in ")[0]] < 2}, expected)
        return rows

    def test_recursion_inlined_calls_and_cut_stacks(self):
        self.make(MIXED)
        rows = self.assert_agrees()
        self.assertEqual(rows["[cut]"], (0, 3 * MS))
        self.assertEqual(rows["walk"], (0, 3 * MS + 35))
        self.assertEqual(self.assert_agrees("--thread", "worker")["leaf"], (35, 35))

    def test_hostile_names(self):
        self.make([Sample(("main", Frame("/lib/" + name, ((name, "/src/" + name, 3),))), weight,
                          Thread(name, weight, name, weight))
                   for weight, name in enumerate(HOSTILE, 1)],
                  command=tuple(HOSTILE), warnings=tuple(HOSTILE))
        self.export()
        total, rows = self.load()
        self.assertEqual({name: row for name, row in rows.items() if not is_marker(name)},
                         {shown: (weight, weight) for weight, shown in
                          enumerate(HOSTILE.values(), 1)} | {"main": (0, total)})

    def test_a_deep_stack(self):
        self.make([Sample(("main", *("even", "odd") * 10000, "leaf")), Sample(("main", "odd"))])
        self.assert_agrees()

    def test_no_samples(self):
        self.make([])
        self.export()
        self.assertEqual(self.load(), (0, {}))

    def test_a_recording_with_threads(self):
        self.record_labelled("threads")
        self.assertIn("as_red", self.assert_agrees())

    def test_a_recording_of_faults(self):
        self.record("ls", "-l", "/", flags=("-q", "-e", "page-faults", "-c", "1"))
        self.assert_agrees()
        self.check_faults()

    def test_a_recording_of_generated_code(self):
        if os.uname().machine != "x86_64":
            self.skipTest("the program generates x86-64 code")
        done = self.record(self.program("jit.c"), status=None)
        if done.returncode == 77:
            self.skipTest("another user left a perf map with this pid")
        self.addCleanup(os.unlink, done.stdout.strip())
        self.assertIn("run_generated", self.assert_agrees())

    def test_a_recording_of_waits(self):
        self.record("sleep", "0.05", flags=("-q", "--off-cpu"))
        self.assert_agrees()
        self.check_waits()

    def record_labelled(self, scenario):
        self.record(self.write("labelled", (BUILD / "tests/labelled").read_bytes(), 0o755),
                    scenario)


class Pprof(Checks, MadeUpCase):
    FORMAT = "pprof"

    def pprof(self, *arguments):
        require("go")
        done = self.execute("go", "tool", "pprof", *arguments, "exported")
        self.assertNotRegex(done.stderr, "(?i)symboliz|error|unit")
        return done.stdout

    def load(self, *arguments):
        text = self.pprof("-top", "-unit=ns", "-nodefraction=0", "-nodecount=0", *arguments)
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*?)"
                          r"(?: \((?:partial-)?inline\))?$", text, re.M)
        return (int(re.search(r"of (\d+)(?:ns)? total", text)[1]),
                {name: (int(own), int(total)) for own, total, name in rows})

    def tags(self):
        """The number of samples for each value of each tag."""
        text = self.pprof("-tags", "-sample_index=samples")
        return {key: {value: float(count) for count, value in
                      re.findall(r"([\d.]+) *\( *[\d.]+%\): (.*)", body)}
                for key, body in re.findall(r"^ *(\S+): Total.*\n((?:.+\n)*)", text, re.M)}

    def check_faults(self):
        raw = self.pprof("-raw")
        self.assertIn("samples/count page-faults/count", raw)
        self.assertIn("mapping:[", raw)
        self.assertNotIn("address:[", raw)
        self.assertRegex(raw, r"Mappings\n1: \S+ \S*/ls [0-9a-f]{16,} ")

    def check_waits(self):
        self.assertIn("samples/count wall/nanoseconds", self.pprof("-raw"))
        self.assertIn("blocked", self.tags()["state"])

    def test_tags_lines_and_units(self):
        self.make(MIXED)
        self.export()
        tags = self.tags()
        self.assertEqual(tags["thread"], {"app": 13, "worker": 5})
        self.assertEqual(tags["process"], {"app": 13, "server": 5})
        self.assertEqual(tags["mode"], {"user": 17, "kernel": 1})
        self.assertEqual(tags["stack"], {"inferred": 1})
        for tag in ("tid=201", "pid=200"):
            self.assertEqual(self.load("-tagfocus=" + tag)[1], {"leaf": (35, 35), "walk": (0, 35)})
        raw = self.pprof("-raw")
        self.assertIn(f"PeriodType: cpu nanoseconds\nPeriod: {MS}\n", raw)
        self.assertRegex(raw, r"inner /src/b.h:30.*\n +middle /src/b.h:20.*\n +outer /src/a.c:10")

    def test_a_tag_of_zero_is_kept(self):
        self.make(samples(2, "idle", thread=Thread("swapper", 0, "swapper", 0)))
        self.export()
        self.assertEqual(list(self.tags()["tid"].values()), [2])

    def test_labels_and_regions(self):
        self.record_labelled("threads")
        self.export()
        for row in self.json("report", "--by", "label:kind")["labels"]:
            if row["name"] != "[none]":
                rows = self.load("-tagfocus=kind=" + row["name"])[1]
                self.assertEqual(sum(own for own, _ in rows.values()), row["self"])
        self.execute(self.dir / "labelled", "open-regions")
        self.export()
        self.assertLessEqual({"main/load", "main/load/step"}, set(self.tags()["region"]))

    def test_equal_samples_are_merged(self):
        self.make(samples(5000, "main leaf"))
        self.export()
        self.assertLess(len(gzip.decompress((self.dir / "exported").read_bytes())), 500)


class Callgrind(Checks, MadeUpCase):
    FORMAT = "callgrind"

    def annotate(self, *arguments):
        require("callgrind_annotate")
        done = self.execute("callgrind_annotate", "--threshold=100", "--show-percs=no", *arguments,
                            "exported")
        self.assertEqual(done.stderr, "")
        return done.stdout

    def costs(self, inclusive):
        text = self.annotate("--auto=no", f"--inclusive={inclusive}")
        rows = re.findall(r"^ *([\d,.]+) +[\d,.]+ +(.*)$", text, re.M)
        total, *weights = (int(re.sub("[,.]", "", weight) or 0) for weight, _ in rows)
        names = (re.fullmatch(r"(.*?[^:]):(?!:)(.*?)(?: \[[/?[].*\])?", place)
                 for _, place in rows[1:])
        return total, [(name[2], weight) for name, weight in zip(names, weights)]

    def load(self):
        (total, own), (_, inclusive) = self.costs("no"), self.costs("yes")
        # Lines from a second file have a row of their own, which the function's total includes.
        return total, {name: (sum(weight for other, weight in own if other == name), weight)
                       for name, weight in reversed(inclusive)}

    def check_faults(self):
        self.assertRegex(self.annotate("--auto=no"), r"Events recorded: +PageFaults Samples")

    def check_waits(self):
        self.assertRegex(self.annotate("--auto=no"), r"Events recorded: +WallClockNs Samples")

    def test_threads_and_processes_are_callers(self):
        self.make([*MIXED, Sample(("main",), 1, WORKER._replace(tid=202))])
        self.export()
        rows = self.load()[1]
        self.assertEqual(rows["[thread 201] worker"], (0, 35))
        self.assertEqual(rows["[process 200] server"], (0, 36))

    def test_namesakes_and_blank_names_stay_apart(self):
        self.make([Sample(("read", Frame("/lib/c.so", (("read", "", 0),)), " ", "leaf"), 5)])
        self.export()
        rows = self.load()[1]
        for name in ("read in /bin/app", "read in /lib/c.so", r"\x20"):
            self.assertEqual(rows[name], (0, 5))

    def test_annotated_source(self):
        source = str(self.write("a.c", "first\nsecond\nthird\n"))
        self.make([Sample((Frame("/bin/app", (("main", source, line),)),), 100 + line)
                   for line in (1, 3, 3)])
        self.export()
        self.assertRegex(self.annotate(), r"101 +1 +first\n +\. +\. +second\n *206 +2 +third")
