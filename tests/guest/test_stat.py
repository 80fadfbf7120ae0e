"""`stat` shows a command's hardware counts, as an ordinary user."""

import re
import unittest

from support import compiled, ticktally_path
from support.guest import Job, boot

TURNS = 10_000_000
INSTRUCTIONS = 2 * TURNS
START_UP = 100_000  # More instructions than the program runs outside its loop.


def stat(*flags, turns=TURNS):
    return Job(("ticktally", "stat", *flags, "--", "known_loop", turns))


JOBS = {
    "default": stat(),
    "once": stat("-x,", "-e", "instructions,cycles"),
    "twice": stat("-x,", "-e", "instructions,cycles", turns=2 * TURNS),
    "shared": stat("-x,", "-e", ",".join(["instructions"] * 10), turns=5 * TURNS),
    "missing": stat("-x,", "-e", "instructions,LLC-loads"),
}


class Stat(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        program = compiled("known_loop.c", flags=("-static",), compiler="aarch64-linux-gnu-gcc")
        programs = {"ticktally": ticktally_path(), "known_loop": program}
        cls.verdicts = dict(zip(JOBS, boot(programs, JOBS.values())))

    def output(self, name):
        status, output = self.verdicts[name]
        self.assertEqual(status, 0, output)
        return output

    def rows(self, name):
        """Each has the count, the unit, the event, the time that it ran and its coverage."""
        return [line.split(",") for line in self.output(name).splitlines()
                if re.match(r"(\d+|<[a-z ]+>),", line)]

    def test_the_default_events_include_instructions_cycles_and_their_ratio(self):
        output = self.output("default")
        for event in ("instructions", "cycles"):
            self.assertRegex(output, rf"(?m)^ *20,?0\d\d,?\d\d\d +{event}")
        self.assertRegex(output, r"1\.00 +(insn|instructions) per cycle")

    def test_a_longer_loop_adds_exactly_its_instructions(self):
        once, twice = (int(self.rows(name)[0][0]) for name in ("once", "twice"))
        self.assertIn(once, range(INSTRUCTIONS, INSTRUCTIONS + START_UP))
        self.assertEqual(twice - once, INSTRUCTIONS)

    def test_shared_counters_are_scaled_and_show_their_coverage(self):
        rows = self.rows("shared")
        self.assertEqual(len(rows), 10)
        for row in rows:
            self.assertAlmostEqual(int(row[0]) / (5 * INSTRUCTIONS), 1, delta=0.01)
            self.assertAlmostEqual(float(row[4]), 60, delta=15)

    def test_an_event_that_the_pmu_lacks_is_not_zero(self):
        present, missing = self.rows("missing")
        self.assertGreater(int(present[0]), INSTRUCTIONS)
        self.assertEqual(missing[0], "<not supported>")
