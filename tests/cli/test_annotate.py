"""annotate: weight by source line and by instruction."""

import ctypes.util
import os
import re
import shlex
import unittest

from support import require
from support.fixtures import PROGRAMS
from support.made_up import JIT, KERNEL, MS, Frame, MadeUpCase, Sample
from support.perf_data import PerfData

SOURCE = (PROGRAMS / "hot_line.c").read_text()


def line_marked(mark):
    return SOURCE[:SOURCE.index(f"/* {mark} */")].count("\n") + 1


def hottest(rows):
    return max(rows, key=lambda row: row["total"])


def at(function, line, file="a.c", module="/bin/app", **fields):
    return Frame(module, ((function, file, line),), **fields)


class AnnotateCase(MadeUpCase):
    def annotate(self, *arguments, **options):
        return self.json("annotate", *arguments, **options)

    def text(self, *arguments, **options):
        return self.ticktally("annotate", *arguments, **options).stdout

    def assert_noted(self, result, pattern):
        self.assertRegex("\n".join(result["listing_notes"]), pattern)


class CompiledCase(AnnotateCase):
    def setUp(self):
        super().setUp()
        if not ctypes.util.find_library("capstone"):
            self.skipTest("Capstone is not installed; run ./dev setup")

    def build(self, *flags, compiler="gcc"):
        require(compiler)
        self.write("app.c", SOURCE)
        self.execute(compiler, "-O2", "-g", "app.c", "-o", "app", *flags)

    def build_and_record(self, *flags):
        self.build(*flags)
        self.record("./app", flags=("-q", "-F", "4000"))

    def assert_finds_the_hot_line(self, function, *arguments):
        result = self.annotate(function, *arguments)
        line = hottest(result["lines"])
        self.assertEqual(line["line"], line_marked(f"hot: {function}"))
        self.assertIn(f"hot: {function}", line["text"])
        self.assertEqual(hottest(result["instructions"])["line"], line["line"])
        for kind in ("lines", "instructions"):
            self.assertEqual(sum(row["self"] for row in result[kind]), result["self"])
        self.assertEqual(result["listing_notes"], [])
        return result

    def targets(self, result):
        return {row["target"] for row in result["instructions"]}


class RealPrograms(CompiledCase):
    def test_hot_lines_with_inlined_code_clones_and_targets(self):
        # After a tail call, samples in fflush would be under main's call but not in churn_first.
        self.build_and_record("-fno-optimize-sibling-calls")
        first = self.assert_finds_the_hot_line("churn_first")
        self.assertLessEqual({"fflush@plt", "complain", "churn_first.cold"}, self.targets(first))
        self.assertEqual({row["symbol"] for row in first["instructions"]},
                         {"churn_first", "churn_first.cold"})
        self.assertEqual(self.annotate("churn_first.cold"), first)

        second = hottest(self.assert_finds_the_hot_line("churn_second")["instructions"])
        self.assertEqual((second["inlined"], second["inlined_line"]),
                         ("only_inlined", line_marked("hot: only_inlined")))
        inlined = self.assert_finds_the_hot_line("only_inlined")
        self.assertEqual({row["symbol"] for row in inlined["instructions"]},
                         {"main", "churn_second"})
        self.assertNotIn("churn_first", self.targets(inlined))

        calls = [row for row in self.annotate("main")["instructions"]
                 if row["target"] == "churn_first" and row["total"]]
        # A sample can fall on the call instruction itself.
        self.assertEqual([row["total"] - row["self"] for row in calls], [first["total"]])

        shown = self.text("first")
        self.assertRegex(shown, r"(?s)Hottest lines\n[^\n]* > app.c:\d+ .*Instructions in")
        self.assertNotIn("cold: churn_first", shown)
        self.assertIn("cold: churn_first", self.text("first", "--all"))
        self.assertNotIn("Instructions in", self.text("first", "--source"))
        narrow = re.sub(r"\x1b\[[0-9;]*m", "", self.on_terminal("annotate", "second", columns=60))
        self.assertLessEqual(max(map(len, narrow.splitlines())), 60)

    def test_the_recording_stands_without_its_binary(self):
        for flags in ((), ("-Wl,--build-id=none",)):
            self.build_and_record(*flags)
            before = self.assert_finds_the_hot_line("churn_first")
            self.execute("gcc", "-O1", "-g", "app.c", "-o", "app", *flags)
            for reason in ("is not the build that was recorded", "No such file"):
                result = self.annotate("churn_first")
                self.assertEqual(result["instructions"], [])
                self.assertEqual(hottest(result["lines"]), hottest(before["lines"]))
                self.assert_noted(result, f"Instructions are left out: .*{reason}")
                (self.dir / "app").unlink(missing_ok=True)

    def test_source_that_was_edited_since_is_pointed_out(self):
        self.build_and_record()
        later = (self.dir / "app").stat().st_mtime + 0.001
        os.utime(self.dir / "app.c", (later, later))
        self.assert_noted(self.annotate("first"), "app.c is newer than the binary")

    def test_a_stripped_binary_gives_instructions(self):
        self.build_and_record("-s", "-fno-plt")
        result = self.annotate(self.json("report")["functions"][0]["name"])
        self.assertRegex(result["function"], r"^app\+0x")
        self.assertEqual(sum(row["self"] for row in result["instructions"]), result["self"])
        self.assertIn("fflush", self.targets(result))
        self.assert_noted(result, "No source lines are known: build with -g")


class OtherMachines(CompiledCase):
    """Made-up recordings by perf, with one sample at the start of churn_first."""

    def annotate_start(self, architecture, *arguments):
        symbols = self.execute("nm", "app").stdout
        start = int(re.search(r"(\w+) T churn_first\n", symbols)[1], 16)
        data = PerfData().event()
        data.features[6] = data.text(architecture)
        path = str(self.dir / "app")
        self.write("perf.data", data.pipe([data.build_id(path, b"\x11" * 20), data.mapping(1, path),
                                           data.sample(2, ip=0x1000 + start)]))
        result = self.annotate("first", *arguments)
        self.assertEqual(hottest(result["instructions"])["address"], start)
        self.assertLessEqual({"fflush@plt", "complain"}, self.targets(result))
        self.assertTrue(any(re.match(r"churn_first\+0x", target or "")
                            for target in self.targets(result)))
        return "\n".join(row["text"] for row in result["instructions"])

    def test_arm64_also_under_a_symfs(self):
        self.build("-Wl,--build-id=0x" + "11" * 20, compiler="aarch64-linux-gnu-gcc")
        self.assertRegex(self.annotate_start("aarch64"), r"str +x\d+, \[x\d+")
        (self.dir / "root").mkdir()
        (self.dir / "app").rename(self.dir / "root" / "app")
        result = self.annotate("first", "perf.data", "--symfs", "root")
        self.assertIn("complain", self.targets(result))

    @unittest.skipUnless(os.uname().machine == "x86_64", "needs a compiler for x86")
    def test_32_bit_x86(self):
        self.build("-m32", "-Wl,-z,noseparate-code,--build-id=0x" + "11" * 20)
        self.assertRegex(self.annotate_start("i686"), r"push +ebx")


class MadeUp(AnnotateCase):
    def weights(self, *arguments):
        return {row["line"]: (row["self"] // MS, row["total"] // MS)
                for row in self.annotate(*arguments)["lines"]}

    def test_recursion_counts_once_and_filters_apply(self):
        self.make([Sample((at("f", 5), at("f", 5), at("f", 2))),
                   Sample((at("f", 5), at("f", 3), at("g", 9)), time=50 * MS),
                   Sample((at("g", 9),))])
        self.assertEqual(self.weights("f"), {2: (1, 1), 3: (0, 1), 5: (0, 2)})
        self.assertEqual(self.annotate("f")["total"], 2 * MS)
        self.assertEqual(self.weights(" F ", "--time", "10ms-"), {3: (0, 1), 5: (0, 1)})

    def test_each_choice_of_an_ambiguous_name_can_be_typed_back(self):
        places = [("run", "/bin/app"), ("run", "/lib/x.so"), ("run", "/opt/a@b/x.so"),
                  ("run@plt", "/bin/app"), ("a::run(char const*)", "/bin/app"),
                  ("it's a run", "/bin/app")]
        self.make([Sample((at(name, 1, module=module),)) for name, module in places])
        picked = [self.annotate(*shlex.split(choice)) for choice
                  in re.findall(r"%  (.*)", self.refusal("annotate", "ru"))]
        self.assertCountEqual([(each["function"], each["module"]) for each in picked], places)
        self.assertIn("matches 3 functions", self.refusal("annotate", "run"))
        self.assertIn("no sampled function matches 'walk'", self.refusal("annotate", "walk"))
        self.assertIn("needs the name of a function", self.refusal("annotate"))
        for operands in ["profile.tally"], ["profile.tally", "run"]:
            self.assertIn("annotate FUNCTION profile.tally", self.refusal("annotate", *operands))

    def test_source_as_people_save_it(self):
        self.write("a.c", b"\xef\xbb\xbfone\r\n\ttwo\tx \r\n\xe9\x1b[2J\r" + "é".encode() * 10**6
                   + b"\n\nsix")
        self.make([Sample((at("f", line),)) for line in (1, 6)])
        texts = [row["text"] for row in self.annotate("f")["lines"]]
        self.assertEqual(texts, ["one", "        two     x", "\\xe9\x1b[2J", "é" * 250 + "...",
                                 "", "six"])
        self.assertIn("\\xe9\\x1b[2J\n", self.text("f"))

    def test_source_that_is_missing_moved_or_short(self):
        self.make([Sample((at("f", 2, "/old/src/a.c"),))])
        self.assert_noted(self.annotate("f"), "missing: .*/old/src/a.c.*--source-map")
        self.assertEqual(self.weights("f"), {2: (1, 1)})
        self.write("a.c", "one\ntwo\n")
        for moved in ("/old/src=.", f"/old/src/ = {self.dir}/", "/old/src=~", "/old/src/a.c=a.c"):
            result = self.annotate("f", "--source-map", "/old=/nowhere", "--source-map", moved)
            self.assertEqual(hottest(result["lines"])["text"], "two", moved)
        self.assert_noted(self.annotate("f", "--source-map", "/old/s=."), "open /old/src/a.c")
        self.assertIn("OLD=NEW", self.refusal("annotate", "f", "--source-map", "/old"))
        self.write("a.c", "one\n")
        self.assert_noted(self.annotate("f", "--source-map", "/old/src=."), "has no line 2")

    def test_long_inlined_names_are_abbreviated(self):
        name = "std::operator<< <std::char_traits<char> >(std::ostream<char>&, char const*)"
        self.make([Sample((Frame("[jit]", (("f", "a.c", 1), (name, "b.h", 2)), JIT),))])
        self.assertIn("a.c:1 > std::operator<< <>() b.h:2", self.text("f"))

    def test_a_fifo_is_not_waited_for(self):
        os.mkfifo(self.dir / "pipe")
        self.make([Sample((at("f", 1, "pipe", module=str(self.dir / "pipe")),))])
        notes = self.annotate("f")["listing_notes"]
        self.assertEqual(["not a regular file" in note for note in notes], [True, True])

    def test_kernel_and_jit_code_give_their_addresses(self):
        self.make([Sample((at("schedule", 0, "", "[kernel]", kind=KERNEL),), kernel=True),
                   Sample((at("script", 7, "a.js", "[jit]", kind=JIT),))])
        for function, line in (("schedule", 0), ("script", 7)):
            result = self.annotate(function)
            self.assertEqual([(row["text"], row["self"], row["line"])
                              for row in result["instructions"]], [("", MS, line)])
            self.assert_noted(result, "does not keep the code")
