"""Names and stacks for what perf recorded, beside perf's own report."""

import collections
import os
import platform
import re
import shutil
import unittest

from support import Case, require, ticktally_path
from support.stacks import CUT, MAIN

FRAME_POINTERS = ("-O0", "-fno-omit-frame-pointer")
DWARF = ("--call-graph", "dwarf")


def is_stub(name):
    """perf 6.1 gives a PLT stub's samples to _init."""
    return name == "_init" or name.endswith("@plt")


class PerfCase(Case):
    def perf_record(self, *command, flags=(), **options):
        require("perf")
        self.require_perf(options.get("privileged"))
        # An ordinary user may ask neither for the kernel's samples nor for its call chains.
        event = ["cpu-clock"] if options.get("privileged") else ["cpu-clock:u", "--user-callchains"]
        return self.execute("perf", "record", "-q", "--no-bpf-event", "-e", *event, "-F", 999,
                            "-o", "perf.data", *flags, "--", *command, **options)

    def weights(self, *flags, key="symbol", module=None, **options):
        rows = self.json("report", "perf.data", "--by", key, *flags, **options)[key + "s"]
        return {row["name"]: row["self"] for row in rows if row["self"]
                and module in (None, row["module"]) and not is_stub(row["name"])}

    def perfs_weights(self, module, **options):
        table = self.execute("perf", "report", "-i", "perf.data", "--stdio", "--no-children",
                             "--no-inline", "-g", "none", "-F", "period,dso,sym",
                             **options).stdout
        weights = collections.Counter()
        for weight, dso, name in re.findall(r"^ *(\d+) +(\S+) +\[.\] (\S+)", table, re.M):
            if dso == module and not is_stub(name):
                weights[name.split(".")[0]] += int(weight)
        return dict(weights)

    def warnings(self, *flags):
        return "\n".join(self.info("perf.data", *flags)["warnings"])


class Stacks(PerfCase):
    def test_symbols_weigh_what_perf_says(self):
        program = self.program("inlines.c")
        for flags in ((), ("-g",), DWARF):
            with self.subTest(flags):
                self.perf_record(program, flags=flags)
                symbols = self.weights(module="inlines")
                self.assertEqual(symbols, self.perfs_weights("inlines"))
                functions = self.weights(key="function", module="inlines")
                self.assertGreater(functions["inner"], functions["outer"])
                self.assertNotIn("inner", symbols)

    def test_the_default_table_is_perfs_even_after_conversion(self):
        for name in ("inlines", "aliases"):
            with self.subTest(name):
                self.perf_record(self.program(name + ".c"))
                perfs = self.perfs_weights(name)
                self.assertTrue(perfs)
                self.execute(ticktally_path(), "export", "perf.data", "-o", name + ".tally")
                for path in ("perf.data", name + ".tally"):
                    rows = self.json("report", path)["functions"]
                    self.assertEqual({row["name"]: row["self"] for row in rows
                                      if row["self"] and row["module"] == name
                                      and not is_stub(row["name"])}, perfs)

    def test_the_kernels_symbols_weigh_what_perf_says(self):
        self.require_root()
        self.perf_record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000", flags=("-g",),
                         privileged=True)
        perfs = self.perfs_weights("[kernel.kallsyms]", privileged=True)
        if not perfs or any(name.startswith("0x") for name in perfs):
            self.skipTest("perf cannot name this kernel's functions")
        hottest = max(perfs, key=perfs.get)
        self.assertEqual(self.weights(privileged=True)[hottest], perfs[hottest])
        self.check_another_kernel(hottest, perfs[hottest])

    def check_another_kernel(self, name, weight):
        """Gives the recorded kernel another build ID, and the cache its symbols at another boot."""
        listed = self.execute("perf", "buildid-list", "-i", "perf.data", privileged=True).stdout
        build_id = bytes.fromhex(re.search(r"(\w+) +\[kernel.kallsyms\]", listed)[1])
        data = self.dir / "perf.data"
        data.write_bytes(data.read_bytes().replace(build_id, b"\xab" * len(build_id)))
        self.assertNotIn(name, self.weights(privileged=True))
        entry = self.dir / ".debug/.build-id/ab" / ("ab" * (len(build_id) - 1))
        entry.mkdir(parents=True)
        with open("/proc/kallsyms") as symbols, open(entry / "kallsyms", "w") as moved:
            for address, rest in (line.split(" ", 1) for line in symbols):
                moved.write(f"{max(int(address, 16) - 0x3200000, 0):016x} {rest}")
        self.assertEqual(self.weights(privileged=True)[name], weight)

    def test_without_call_stacks_there_is_one_frame(self):
        self.perf_record(self.program("spin.c"), 100)
        self.assert_share(self.through(self.folded("perf.data"), "spin$"), f"{CUT};spin$")
        self.assertIn("no call stacks", self.warnings())

    def test_a_chain_is_whole_only_if_it_reaches_the_first_frame(self):
        self.perf_record(self.program("deep.c", flags=FRAME_POINTERS), 5, 1, flags=("-g",))
        stacks = self.through(self.folded("perf.data"), ";leaf$")
        root = f"({MAIN}|{CUT};([^;]*libc[^;]*;)*main;)"
        self.assert_share(stacks, f"{root}top;(descend;){{5}}leaf$", 0.9)

    def test_a_copy_is_unwound(self):
        self.perf_record(self.program("deep.c"), 20, 1, flags=DWARF)
        stacks = self.through(self.folded("perf.data"), ";leaf$")
        self.assert_share(stacks, f"{MAIN}top;(descend;){{20}}leaf$")

    def test_cached_debug_sections_give_the_same_lines(self):
        self.perf_record(self.program("deep.c"), 1, 1, flags=DWARF)
        first = self.json("report", "perf.data", "--by", "line")["lines"]
        cached = list(self.dir.glob(".cache/ticktally/section-*"))
        if not cached:
            self.skipTest("the C library has no compressed debug file here")
        self.assertEqual(self.json("report", "perf.data", "--by", "line")["lines"], first)
        for path in cached:
            os.truncate(path, 100)
        self.assertEqual(self.json("report", "perf.data", "--by", "line")["lines"], first)

    def test_a_stack_beyond_the_copy_is_cut(self):
        self.perf_record(self.program("deep.c"), 40, 1024, flags=DWARF)
        stacks = self.through(self.folded("perf.data"), ";leaf$")
        self.assert_share(stacks, f"{CUT};(descend;)+leaf$")

    @unittest.skipUnless(platform.machine() == "x86_64", "the generated code is x86-64")
    def test_a_perf_map_names_generated_code(self):
        path = self.perf_record(self.program("jit.c"), flags=("-g",)).stdout.strip()
        self.addCleanup(os.unlink, path)
        with open(path) as lines:
            name = lines.readline().split(None, 2)[2].strip()
        self.assertIn(name, self.weights())


class Binaries(PerfCase):
    def record_and_rebuild(self, *flags):
        """Leaves the recorded build under old/, and another at its path."""
        program = self.program("spin.c")
        self.perf_record(program, 60, flags=flags)
        self.kept = self.dir / "old" / program.relative_to("/")
        self.kept.parent.mkdir(parents=True)
        shutil.copy(program, self.kept)
        self.assertIn("spin", self.weights())
        program.unlink()  # perf's cache has a hard link to it.
        self.program("spin.c", flags=("-DLEAF=other",))

    def assert_nameless(self):
        names = self.weights(module="spin")
        self.assertTrue(names and all(name.startswith("spin+0x") for name in names), names)
        self.assertRegex(self.warnings(), f"{self.dir}/spin has no names.*--symfs")

    def test_a_rebuilt_binary_comes_from_the_cache(self):
        self.record_and_rebuild()
        self.assertIn("spin", self.weights())
        (self.dir / ".debug").rename(self.dir / "cache")
        self.assert_nameless()
        self.assertIn("spin", self.weights(env={"PERF_BUILDID_DIR": str(self.dir / "cache")}))

    def test_a_missing_binary_comes_from_the_symfs(self):
        self.record_and_rebuild("--no-buildid-cache")
        (self.dir / "spin").unlink()
        self.assert_nameless()
        self.assertIn("spin", self.weights("--symfs", "old"))
        self.assertNotIn("--symfs", self.warnings("--symfs", "old"))

    def test_without_build_ids_a_newer_file_is_refused(self):
        self.record_and_rebuild("--no-buildid")
        later = (self.dir / "perf.data").stat().st_mtime + 1
        os.utime(self.dir / "spin", (later, later))
        self.assert_nameless()
        self.assertIn("spin", self.weights("--symfs", "old"))

    def test_a_debug_file_comes_from_the_symfs(self):
        require("objcopy")
        self.record_and_rebuild("--no-buildid-cache")
        debug = self.kept.with_suffix(".debug")
        os.spawnlp(os.P_WAIT, "objcopy", "objcopy", "--only-keep-debug", self.kept, debug)
        os.spawnlp(os.P_WAIT, "objcopy", "objcopy", "-S", f"--add-gnu-debuglink={debug}", self.kept)
        self.assertIn("spin", self.weights("--symfs", "old"))
        debug.unlink()
        self.assertNotIn("spin", self.weights("--symfs", "old"))
