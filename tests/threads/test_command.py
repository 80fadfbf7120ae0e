"""Runs each part of the command that starts a thread, for ThreadSanitizer to judge."""

import errno
import gzip
import resource
import subprocess

from support import Case, ticktally_path
from support.fixtures import BUILD
from support.folded import total
from support.made_up import MadeUpCase, samples
from support.perf_data import PerfData
from support.tmux import Tmux


class Reading(MadeUpCase):
    def test_the_relay_of_perf_data_and_two_files_at_once(self):
        data = PerfData().event()
        records = [data.comm(1, "app"), data.mapping(2, str(self.program("spin.c")))]
        for time in range(3, 30_003):
            records.append(data.sample(time, ip=0x1000 + time % 4096))
            if time % 5000 == 0:
                records += [data.comm(time, f"app{time}"), data.round_end()]
        self.write("perf.data", data.file(records))
        self.assertEqual(self.json("report", "perf.data")["samples"], 30_000)
        self.ticktally("diff", "perf.data", "perf.data", "--fail-above", 1)

    def test_compressing_beside_the_export(self):
        """Over three pieces of 1 MiB, so that one buffer is used again."""
        names = [f"f{number}" + "x" * 50_000 for number in range(24)]
        self.make([sample for depth in range(1, 25)
                   for sample in samples(1, " ".join(names[:depth]))])
        self.ticktally("export", "-o", "stacks.folded.gz")
        self.assertEqual(gzip.decompress((self.dir / "stacks.folded.gz").read_bytes()).decode(),
                         self.ticktally("export", "--format", "folded").stdout)


class Recording(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()

    def crowd(self, *arguments):
        process = self.start(self.program("crowd.c"), *arguments, stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def assert_windows(self):
        windows = list(self.dir.glob("*.tally"))
        self.assertGreater(len(windows), 1)
        self.assertGreater(sum(total(self.folded(window)) for window in windows), 0)

    def test_naming_several_modules_and_two_unfinished_files_at_once(self):
        self.record("sh", "-c", f"{self.program('spin.c')} 30; {self.program('inlines.c')}")
        self.write("cut.tally", (self.dir / "profile.tally").read_bytes()[:-300])
        self.ticktally("diff", "cut.tally", "cut.tally", "--fail-above", 1)

    def test_rotation_with_labels_values_and_waits(self):
        labelled = self.write("labelled", (BUILD / "tests/labelled").read_bytes(), 0o755)
        for flags in (("--off-cpu",), ("-e", "cpu-clock,page-faults")):
            self.record(labelled, "threads", flags=("-q", "--rotate", 0.1, "--keep", 3, *flags))
        self.assert_windows()

    def test_rotation_with_ptrace(self):
        self.execute(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "record", "-q",
                     "--rotate", 0.1, "--", self.program("threads.c"))
        self.assert_windows()

    def test_the_depot_of_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        self.ticktally("record", "-q", "-p", self.crowd("idle", 300).pid, "-d", 0.1,
                       preexec_fn=limit)
        self.assertTrue(self.info()["finished"])

    def test_counting_switches_from_their_records(self):
        done = self.ticktally("stat", "-I", 20, "--json", "-e", "cpu-migrations,context-switches",
                              "--", self.program("relay.c"), "threads")
        self.assertIn("cpu-migrations", done.stderr + done.stdout)

    def test_live_top(self):
        process = self.crowd("split")
        tmux = Tmux(self)
        tmux.launch("top", "-p", process.pid)
        tmux.see("^Live", " heavy")
        tmux.press("2", "Down", "3", "p", "p", "1")
        self.finish(process, input="")
        tmux.see("^Ended")
        tmux.press("q")
        tmux.see_status(0)
