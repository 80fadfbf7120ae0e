"""Children that nobody waits for are counted, or their counts are said to be missing."""

from support import Case


def by_name(command):
    return {metric["name"]: metric for metric in command["metrics"]}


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
        plain, metrics = map(by_name, result["commands"])
        self.assertGreater(metrics["cpu-time"]["median"], 100e6)
        for name in ("peak-memory", "context-switches"):
            self.assertIsNone(metrics[name]["median"])
            self.assertIn("nobody waited for", metrics[name]["error"])
            self.assertNotIn("error", plain[name])
        gated = self.ticktally(*words, "-r", "9", "--fail-above", "5", "--metric", "peak-memory",
                               status=2)
        self.assertIn("peak-memory cannot be judged: a command had children", gated.stderr)

    def test_neither_a_survivor_nor_prefaulted_memory_hides_them(self):
        self.require_perf()
        program = self.program("unwaited.c")
        for mode in ("survivor", "prefault"):
            result = self.json("compare", "--warmup", "0", "-r", "1", "true", f"{program} {mode}")
            self.assertGreater(by_name(result["commands"][1])["cpu-time"]["median"], 100e6, mode)

    def test_a_gap_in_the_warm_up_is_no_gap(self):
        self.require_perf()
        once = f"mkdir flag || exit 0; {self.program('unwaited.c')}"
        self.assertNotIn("not measured", self.ticktally("compare", "-r", "1", "true", once).stdout)

    def test_a_child_that_still_runs_counts_up_to_the_end(self):
        self.write("burner.py", "import time\n"
                   "while time.process_time() < 0.1: pass\n"
                   "print(flush=True)\n"
                   "time.sleep(1)\n")
        result = self.json("compare", "--warmup", "0", "-r", "1", "true",
                           "(/usr/bin/python3 burner.py &) | head -n 1")
        self.assertGreater(by_name(result["commands"][1])["cpu-time"]["median"], 90e6)
