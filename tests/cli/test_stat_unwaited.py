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

    def test_stat_gives_no_totals_that_lack_them(self):
        self.require_perf()
        for flags in ((), ("-r", "2")):
            text = self.ticktally("stat", *flags, "-e", "task-clock", "--",
                                  self.program("unwaited.c")).stderr
            self.assertNotIn("seconds user", text)
            self.assertRegex(text, "<not counted> +user, sys and peak memory")

    def test_compare_has_their_time_and_says_what_it_lacks(self):
        self.require_perf()
        words = ("compare", "--warmup", "0", "true", self.program("unwaited.c"))
        result = self.json(*words, "-r", "1")
        metrics = {metric["name"]: metric for metric in result["commands"][1]["metrics"]}
        self.assertGreater(metrics["cpu-time"]["median"], 100e6)
        for name in ("peak-memory", "context-switches"):
            self.assertIsNone(metrics[name]["median"])
            self.assertIn("nobody waited for", metrics[name]["error"])
        gated = self.ticktally(*words, "-r", "9", "--fail-above", "5", "--metric", "peak-memory",
                               status=2)
        self.assertIn("peak-memory cannot be judged: a command had children", gated.stderr)
