"""Children that nobody waits for are counted, or their counts are said to be missing."""

from support import Case


class Unwaited(Case):
    def test_their_time_and_faults_count_and_switches_are_not_understated(self):
        self.require_perf()
        done = self.ticktally("stat", "-x,", "-e", "task-clock,page-faults,context-switches", "--",
                              self.program("unwaited.c"))
        values = {row.split(",")[2]: row.split(",")[0] for row in done.stderr.splitlines()
                  if row.count(",") > 4}
        self.assertGreater(float(values["task-clock"]), 100)
        self.assertGreater(int(values["page-faults"]), 10000)
        self.assertRegex(values["context-switches"], "^<not ")
