"""Recordings by the installed perf, against what perf itself reads from them."""

import os
import signal
from collections import Counter

from support import Case, require

RECORD = ("perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", "--user-callchains",
          "-c", "1000000")
CLOCK = ("-e", "cpu-clock:u")
OUTPUT = ("-o", "perf.data")  # Without this, perf writes to a standard output that is a pipe.


class RealPerf(Case):
    def setUp(self):
        super().setUp()
        require("perf")
        self.require_perf()
        self.spin = self.program("spin.c")

    def assert_agrees(self):
        """On each event's samples and weight, and on the hot function's weight."""
        script = self.execute("perf", "script", "-i", "perf.data", "-G", "-F",
                              "event,period,ip,sym")
        expected = Counter()
        for period, event, _, function, *_ in map(str.split, script.stdout.splitlines()):
            expected.update({(event[:-1], "samples"): 1, (event[:-1], "weight"): int(period)})
            if function == "spin" and event.startswith("cpu-clock"):
                expected["spin"] += int(period)
        found = Counter({(event["name"], key): event[key] for key in ("samples", "weight")
                         for event in self.info("perf.data")["events"]})
        functions = self.json("report", "perf.data", "--by", "symbol")["symbols"]
        found["spin"] = sum(row["self"] for row in functions if row["name"] == "spin")
        self.assertGreater(expected["spin"], 0)
        self.assertEqual(found, expected)

    def check(self, *flags):
        self.execute(*RECORD, *OUTPUT, *flags, "--", self.spin, "60")
        self.assert_agrees()

    def test_plain(self):
        self.check(*CLOCK)

    def test_frame_pointers(self):
        self.check(*CLOCK, "-g")

    def test_stack_copies(self):
        self.check(*CLOCK, "--call-graph", "dwarf")
        self.assert_share(self.folded("perf.data"), r";main;spin", 0.5)

    def test_compressed(self):
        self.check(*CLOCK, "-z")

    def test_threads(self):
        self.check(*CLOCK, "--threads")

    def test_a_group_that_is_read_with_its_leader(self):
        self.check("-e", "{cpu-clock,task-clock,page-faults}:Su")

    def test_piped(self):
        self.execute("sh", "-c", '"$@" | cat > perf.data', "sh", *RECORD, *CLOCK, "-o", "-", "--",
                     self.spin, "60")
        self.assert_agrees()

    def test_killed(self):
        perf = self.start(*RECORD, *OUTPUT, *CLOCK, "-m", "1", "--", self.spin, "5000")
        path = self.dir / "perf.data"
        self.wait_until(lambda: path.exists() and path.stat().st_size > 12000, "samples")
        os.killpg(perf.pid, signal.SIGKILL)
        self.finish(perf, -signal.SIGKILL)
        self.assertFalse(self.info("perf.data")["finished"])
        self.assert_share(self.folded("perf.data"), r";spin$", 0.5)
