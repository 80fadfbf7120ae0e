"""The firefox and script exports: what they hold, and what real viewers make of them."""

import collections
import gzip
import itertools
import json
import os
import random
import re
import zlib

from support.fixtures import BUILD
from support.made_up import MS, TOO_DEEP, Frame, MadeUpCase, Sample, Thread, samples
from support.stacks import only_x86_64
from support.viewers import firefox_profiler, speedscope

NO_CPU = 2**32 - 1
WORKER = Thread("pool 1", 101)
INLINING = Frame("/opt/my app (old)/lib.so", (("outer", "a.c", 7), ("inner", "b.h", 3)))
# As in the program, in JSON, and in the text of `script`.
NAMES = [
    ("a;b c",) * 3,
    ("say \"hi\" 'x' \\",) * 3,
    ("</script><b>&amp;",) * 3,
    ("f(int) (in x) a.js:12",) * 3,
    ("app+0x10",) * 3,
    ("line\u2028end", *[r"line\xe2\x80\xa8end"] * 2),
    ("caf\u00e9",) * 3,
    ("new\nline\x1b[0m", *[r"new\x0aline\x1b[0m"] * 2),
    ("bad\udcff", *[r"bad\xff"] * 2),
    ("(anonymous namespace)::f", "(anonymous namespace)::f", "[anonymous namespace]::f"),
    (" (x)", " (x)", "_(x)"),
    ("operator->", "operator->", r"operator-\x3e"),
]
IN_JSON = {name: shown for name, shown, _ in NAMES}
IN_SCRIPT = {shown: bent for _, shown, bent in NAMES}


def bent_for_script(functions):
    return {IN_SCRIPT.get(name, name): row for name, row in functions.items()}


def by_name(rows):
    """Adds up (name, self, total), as several modules may have a function of one name."""
    sums = collections.defaultdict(lambda: (0, 0))
    for name, *weights in rows:
        sums[name] = tuple(round(a + b, 6) for a, b in zip(sums[name], weights))
    return dict(sums)


def at_times(rows):
    return [row._replace(time=(index + 1) * MS) for index, row in enumerate(rows)]


def varied():
    rows = [*samples(5, "main work"), *samples(2, "deep leaf", quality=TOO_DEEP), *samples(1, ""),
            *[Sample(("main", INLINING))] * 3]
    for count, (name, _, _) in enumerate(NAMES, 1):
        rows += [Sample(("main", name))] * count + [Sample(("main", name, "work"))]
    return at_times(rows)


def firefox_samples(profile, thread):
    """(time, weight, frames) for each sample. A frame is (name, file, line, depth, category)."""
    shared = profile["shared"]
    strings, frames, functions = shared["stringArray"], shared["frameTable"], shared["funcTable"]

    def stack(row):
        if row is None:
            return ()
        frame = shared["stackTable"]["frame"][row]
        source = functions["source"][frames["func"][frame]]
        return (*stack(shared["stackTable"]["prefix"][row]), (
            strings[functions["name"][frames["func"][frame]]],
            None if source is None else strings[shared["sources"]["filename"][source]],
            frames["line"][frame], frames["inlineDepth"][frame],
            profile["meta"]["categories"][frames["category"][frame]]["name"]))

    table = thread["samples"]
    return list(zip(itertools.accumulate(table["timeDeltas"]),
                    table["weight"] or itertools.repeat(None), map(stack, table["stack"])))


class ExportCase(MadeUpCase):
    def export(self, format, *arguments):
        return self.ticktally("export", "--format", format, *arguments).stdout

    def save(self, format, name, *arguments):
        self.export(format, "-o", name, *arguments)
        return name

    def reported(self, *arguments, unit=1):
        """Self and total weight by function."""
        rows = self.json("report", *arguments)["functions"]
        return by_name((IN_JSON.get(row["name"], row["name"]), row["self"] / unit,
                        row["total"] / unit) for row in rows)


class Contents(ExportCase):
    def firefox(self, *arguments):
        return json.loads(self.export("firefox", *arguments))

    def test_script(self):
        self.make([Sample(("main", INLINING), 5, WORKER, time=1234567000, cpu=3),
                   Sample(("f",), 7, Thread("#"), time=2000 * MS, quality=TOO_DEEP, cpu=NO_CPU)])
        self.assertEqual(self.export("script"),
                         "pool_1 100/101 [003] 1.234567: 5 cpu-clock:\n"
                         "\t1 inner (inlined)\n"
                         "\t1 outer (/opt/my_app__old_/lib.so)\n"
                         "\t0 main (/bin/app)\n\n"
                         "_  100/100 2.000000: 7 cpu-clock:\n"
                         "\t2 f (/bin/app)\n"
                         "\t0 [cut] ([unknown])\n\n")

    def test_script_with_more_stacks_than_it_remembers(self):
        long = "x" * 20000
        rows = [Sample((long, f"f{index}")) for index in range(450)]
        self.make(rows + rows[::-50])
        self.assertEqual(re.findall(r"\t\w+ (\S+) ", self.export("script")),
                         [name for row in rows + rows[::-50] for name in row.frames[::-1]])

    def test_firefox_has_lines_inlined_calls_cuts_and_waits(self):
        self.make(at_times([Sample((INLINING,), 1500), Sample((INLINING,), 9 * MS, cpu=NO_CPU),
                            Sample((), quality=TOO_DEEP)]), events=[("wall-clock", "ns", MS)])
        profile = self.firefox()
        outer, inner = ("outer", "a.c", 7, 0, "User"), ("inner", "b.h", 3, 1)
        self.assertEqual(firefox_samples(profile, *profile["threads"]), [
            (1, 0.0015, (outer, (*inner, "User"))), (2, 9, (outer, (*inner, "Waiting"))),
            (3, 1, (("[cut]", None, None, 0, "Other"), ("[no stack]", None, None, 0, "Other")))])

    def test_each_threads_samples_are_in_order_of_time(self):
        chance = random.Random(7)
        rows = [Sample(("main", f"f{index % 9}"), index + 1, Thread(tid=chance.randrange(100, 107)),
                       time=chance.randrange(200) * MS) for index in range(500)]
        self.make(rows, events=[("page-faults", "", 1)])
        profile = self.firefox()
        script = re.findall(r"/(\d+) \[000\] ([\d.]+): (\d+) .*\n\t\w+ (\w+)",
                            self.export("script"))
        self.assertEqual(len(profile["threads"]), 8)
        for thread in profile["threads"]:
            expected = sorted((row.time // MS, row.weight, row.frames[-1]) for row in rows
                              if thread["tid"] in ("all", str(row.thread.tid)))
            found = [(time, weight, stack[-1][0])
                     for time, weight, stack in firefox_samples(profile, thread)]
            self.assertEqual([row[0] for row in found], [row[0] for row in expected])
            self.assertEqual(sorted(found), expected)
            if thread["tid"] != "all":
                self.assertEqual([(round(float(time) * 1000), int(weight), leaf)
                                  for tid, time, weight, leaf in script if tid == thread["tid"]],
                                 expected)

    def test_an_exec_starts_another_firefox_process(self):
        self.make(samples(1, "a") + samples(1, "b", thread=Thread("next", process="next")))
        self.assertEqual([(thread["name"], thread["pid"], thread["tid"])
                          for thread in self.firefox()["threads"]],
                         [("app", "100", "100"), ("next", "100.1", "100.1")])

    def test_what_is_filtered_out_leaves_no_trace(self):
        self.make(samples(1, "main secret") + samples(1, "main open", thread=WORKER))
        for format in ("firefox", "script"):
            text = self.export(format, "--thread", "101")
            self.assertIn("open", text)
            self.assertNotIn("secret", text)

    def test_gzip(self):
        self.make(varied())
        for format in ("firefox", "script"):
            packed = (self.dir / self.save(format, "out.gz")).read_bytes()
            self.assertEqual(gzip.decompress(packed).decode(), self.export(format))

    def test_a_large_gzip_is_still_one_member(self):
        chance = random.Random(7)
        names = ["".join(chance.choices(letters, k=20000))
                 for letters in ("x", "ab", "abcdef", "0123456789abcdefghijklmnopqrstuv") * 3]
        self.make([Sample((name,)) for name in chance.choices(names, k=500)])
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        text = member.decompress((self.dir / self.save("script", "out.gz")).read_bytes())
        self.assertEqual((member.eof, member.unused_data), (True, b""))
        self.assertTrue(text.decode() == self.export("script"))

    def assert_category_is_module(self, category, module):
        profile = self.firefox("--weight")
        weight = sum(weight for thread in profile["threads"] if thread["tid"] != "all"
                     for _, weight, stack in firefox_samples(profile, thread)
                     if stack[-1][-1] == category)
        modules = {row["name"]: row["self"]
                   for row in self.json("report", "--by", "module")["modules"]}
        self.assertAlmostEqual(weight, modules[module] / MS, 3)

    def test_kernel_category(self):
        self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=30000", privileged=True)
        self.give(self.dir / "profile.tally")
        if not self.json("report")["kernel_sampled"]:
            self.skipTest("this user may not sample the kernel")
        self.assert_category_is_module("Kernel", "[kernel]")
        self.assertIn(" ([kernel.kallsyms])\n", self.export("script"))

    @only_x86_64
    def test_jit_category(self):
        perf_map = self.record(self.program("jit.c")).stdout.strip()
        self.addCleanup(os.unlink, perf_map)
        self.assert_category_is_module("JIT", "[jit]")
        self.assertIn(f" ({perf_map})\n", self.export("script"))


class FirefoxProfiler(ExportCase):
    def functions(self, ask):
        rows = ask("thread", "functions", "--limit", "0")["functions"]
        return by_name((row["name"], row["selfSamples"], row["totalSamples"])
                       for row in rows if row["name"] != "[cut]")

    def test_counts_and_names(self):
        self.make(varied())
        expected = self.reported(unit=MS)
        with firefox_profiler(self, self.save("firefox", "out.json.gz")) as ask:
            self.assertEqual(self.functions(ask), expected)
            tree = json.dumps(ask("thread", "samples-top-down"))
            self.assertIn('"inlineStatus": "inlined"', tree)
        with firefox_profiler(self, self.save("script", "out.script")) as ask:
            self.assertEqual(self.functions(ask), bent_for_script(expected))

    def test_a_recording_with_no_samples_opens(self):
        self.make([])
        with firefox_profiler(self, self.save("firefox", "out.json")) as ask:
            self.assertEqual(self.functions(ask), {})

    def test_counted_events_of_unequal_weight(self):
        self.make(at_times(samples(9, "main often", weight=1) +
                           samples(1, "main seldom", weight=5 * 10**9, thread=WORKER)),
                  events=[("cycles", "", 1)])
        with firefox_profiler(self, self.save("firefox", "out.json")) as ask:
            self.assertEqual(self.functions(ask), self.reported())

    def test_waits_in_a_real_recording(self):
        self.record("sh", "-c", "sleep 0.1 & sleep 0.05; wait", flags=("-q", "--off-cpu"))
        with firefox_profiler(self, self.save("firefox", "out.json")) as ask:
            found = self.functions(ask)
        self.assertEqual(found, self.reported(unit=MS))

    def test_a_labels_markers_cover_exactly_its_samples(self):
        labelled = self.write("labelled", (BUILD / "tests/labelled").read_bytes(), 0o755)
        self.record(labelled, "threads")
        threads = json.loads(self.export("firefox"))["threads"]
        index = max(range(len(threads)), key=lambda index: threads[index]["markers"]["length"])
        with firefox_profiler(self, self.save("firefox", "out.json", "--weight")) as ask:
            ask("thread", "select", f"t-{index}")
            ask("filter", "push", "--during-marker", "--search", "value:red")
            found = self.functions(ask)
        expected = self.reported("--thread", threads[index]["tid"], "--label", "kind=red", unit=MS)
        self.assertIn("as_red", found)
        self.assertEqual(found, expected)


class Speedscope(ExportCase):
    @staticmethod
    def functions(stacks):
        own, total = collections.Counter(), collections.Counter()
        for stack, weight in stacks.items():
            own[stack[-1]] += weight
            total.update(dict.fromkeys(stack, weight))
        return {name: (own[name], weight) for name, weight in total.items()
                if name not in ("[cut]", "app", "[process 100] app", "[thread 100] app")}

    def test_every_format_that_it_reads(self):
        rows = varied()
        # It weighs a sample of `script` by the time to its neighbours, so the ends are others.
        self.make(at_times([Sample(("end",)), *rows, Sample(("end",))]))
        expected = self.reported(unit=MS)
        folded, script, pprof, callgrind = speedscope(self, *(
            self.save(format, f"out.{format}")
            for format in ("folded", "script", "pprof", "callgrind")))
        with self.subTest("folded"):
            self.assertEqual(self.functions(*folded.values()),
                             {name.replace(";", ":"): row for name, row in expected.items()})
        with self.subTest("script"):
            stacks = script["app pid: 100 tid: 100"]
            self.assertEqual(
                self.functions({stack: round(time * 1000) for stack, time in stacks.items()}),
                bent_for_script(expected) | {"end": (1, 1)})
        weights = self.reported()
        with self.subTest("callgrind"):
            by_weight, _ = callgrind.values()
            self.assertEqual(self.functions(by_weight),
                             {re.sub("^ ", r"\\x20", name): row for name, row in weights.items()})
        with self.subTest("pprof"):  # It keeps only the outermost function at each address.
            weights["outer"] = weights.pop("inner")
            self.assertEqual(self.functions(*pprof.values()), weights)
