"""`record` samples a hardware event by period, by the kernel's frequency and by the governor's."""

import functools
import json
import unittest

from support import compiled, ticktally_path
from support.guest import Job, boot

PACES = {"period": ("-c", 2_000_000), "kernel": ("-F", 999), "governor": ("-F", 20)}
# The governor starts with a few quick samples, which would weigh too much in one second.
SECONDS = {"period": 1, "kernel": 1, "governor": 3}


@functools.cache
def recordings():
    programs = {"ticktally": ticktally_path(),
                "faults": compiled("steady_faults.c", flags=("-pthread",),
                                   compiler="aarch64-linux-gnu-gcc")}
    jobs = []
    for name, pace in PACES.items():
        jobs += [Job(("ticktally", "record", "-q", "-e", "cycles", *pace, "-o", name, "--",
                      "faults", 1, f"{SECONDS[name]}:10"), user=0),
                 Job(("ticktally", "info", "--json", name), user=0)]
    verdicts = boot(programs, jobs, shift=4)
    return dict(zip(PACES, zip(verdicts[::2], verdicts[1::2])))


class Cycles(unittest.TestCase):
    def event(self, name):
        record, info = recordings()[name]
        self.assertEqual((record.status, info.status), (0, 0), record.output + info.output)
        event, = json.loads(info.output[info.output.index("{"):])["events"]
        self.assertTrue(0.9 * event["count"] < event["weight"] <= 1.02 * event["count"], event)
        return event

    def test_by_period(self):
        event = self.event("period")
        self.assertEqual(event["weight"], 2_000_000 * event["samples"])

    def test_by_the_kernels_frequency(self):
        self.assertAlmostEqual(self.event("kernel")["achieved_frequency"], 999, delta=250)

    def test_by_the_governor(self):
        self.assertAlmostEqual(self.event("governor")["achieved_frequency"], 20, delta=5)
