"""`record` of any event, by period or by frequency."""

import re
from pathlib import Path

from support import Case

SHORT_PROCESSES = ("sh", "-c", "for i in $(seq 100); do /bin/true; done")


class Rates(Case):
    def faults(self, *phases, threads=1):
        return self.program("steady_faults.c", flags=("-pthread",)), threads, *phases

    def events(self, command, *flags):
        self.record(*command, flags=("-q", *flags))
        self.summary = self.info()
        return self.summary["events"]

    def assert_weights_add_up(self, event):
        self.assertAlmostEqual(event["weight"], event["count"], delta=0.02 * event["count"],
                               msg=event)

    def test_a_child_is_sampled_at_a_low_rate_with_true_weights(self):
        event, = self.events(self.faults("2:10000"), "-e", "page-faults", "-F", "10")
        self.assertTrue(15000 < event["count"] < 25000, event)
        self.assert_weights_add_up(event)
        self.assertAlmostEqual(event["achieved_frequency"], 10, delta=2.5)
        self.assertEqual(self.summary["warnings"], [])
        self.assertRegex(self.ticktally("info").stdout, r"10 Hz asked for, [\d.]+ Hz achieved")

    def test_threads_whose_rate_changes_a_hundredfold(self):
        event, = self.events(self.faults("0.3:300", "0.3:30000", "1:300", threads=2),
                             "-e", "page-faults", "-F", "100")
        self.assert_weights_add_up(event)
        changes = self.summary["rate_changes"]
        periods = [change["period"] for change in changes]
        self.assertGreater(max(periods), 10 * periods[-1])
        times = [change["time"] for change in changes]
        self.assertEqual(times, sorted(times))
        self.assertLessEqual(times[-1], self.summary["duration"] + 10**8)

    def test_short_processes_are_seen(self):
        event, = self.events(SHORT_PROCESSES, "-e", "page-faults")
        self.assert_weights_add_up(event)

    def test_short_and_bursty_programs_get_their_count_at_any_rate(self):
        for command in (("true",), ("sleep", 0.1), ("sh", "-c", "/bin/true; exec sleep 0.02"),
                        self.faults("0.005:0", "0.03:1", "0.005:0", threads=2)):
            for rate in (0.1, 100, 10000):
                with self.subTest(command=command, rate=rate):
                    event, = self.events(command, "-e", "page-faults", "-F", rate)
                    self.assertGreater(event["count"], 20)
                    self.assert_weights_add_up(event)

    def test_the_weight_of_a_burst_has_its_stack_after_the_process_has_gone(self):
        self.events(self.faults("0.05:200000"), "-e", "page-faults", "-F", "1")
        self.assertEqual(self.summary["warnings"], [])
        self.assertFalse([stack for stack in self.folded() if "[unknown]" in stack.text])

    def test_a_period_that_short_processes_never_reach_is_warned_of(self):
        self.events(SHORT_PROCESSES, "-e", "page-faults", "-c", "1000")
        self.assertRegex(self.summary["warnings"][0],
                         r"stand for \d+ of the \d+ counted.*shorter period")

    def test_several_events_each_keep_their_own_pace(self):
        fixed, governed, clock = self.events(
            self.faults("0.3:20000"), "-F", "200", "-e",
            " Minor-Faults/period=50/ , page-faults:u,cpu-clock")
        self.assertEqual((fixed["period"], fixed["weight"]), (50, 50 * fixed["samples"]))
        self.assertGreater(fixed["weight"], 0.9 * fixed["count"])
        self.assertEqual((governed["name"], governed["frequency"]), ("page-faults:u", 200))
        self.assert_weights_add_up(governed)
        self.assertEqual((clock["unit"], clock["period"]), ("ns", 5_000_000))

    def test_a_group_samples_each_member_unless_the_leader_reads_them(self):
        events = self.events(("true",), "-e", "{page-faults,minor-faults}")
        self.assertEqual([event["name"] for event in events], ["page-faults", "minor-faults"])
        self.assertTrue(all(event["samples"] for event in events))
        done = self.record("true", flags=("-q", "-e", "{page-faults,minor-faults}:S"), status=None)
        if "Linux 6.12" in done.stderr:
            self.skipTest("this kernel cannot read a group with an inherited event's samples")
        self.assertEqual([event["name"] for event in self.info()["events"]], ["page-faults"])

    def test_members_of_a_scheduled_group_are_all_sampled(self):
        for event in self.events(self.faults("0.1:5000"), "-c", "5", "-e",
                                 "{page-faults,minor-faults}"):
            self.assertTrue(400 < event["weight"] <= event["count"], event)

    def test_wall_time_has_no_achieved_rate(self):
        event, = self.events(("sleep", "0.05"), "--off-cpu")
        self.assertIsNone(event["achieved_frequency"])
        self.assertNotIn("achieved", self.ticktally("info").stdout)

    def test_a_rate_above_the_limit_is_clamped_with_a_note(self):
        event, = self.events(("true",), "-e", "page-faults", "-F", "1e9")
        self.assertLess(event["frequency"], 1e9)
        self.assertRegex(self.summary["warnings"][0], r"sampled at \d+ Hz instead of")

    def test_what_cannot_be_sampled_is_refused_with_a_remedy(self):
        refusals = {("-e", "voluntary-switches"): "ticktally stat",
                    ("-e", "context-switches:u"): "--off-cpu",
                    ("-e", "page-faults,page-faults"): "sampled twice",
                    ("-e", "page-fautls"): "page-faults",
                    ("-e", "page-faults", "--off-cpu"): "only a clock",
                    ("-e", "page-faults", "-F", "0.05"): "0.1"}
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
            refusals["-e", "context-switches"] = "perf_event_paranoid"
        for flags, words in refusals.items():
            with self.subTest(flags=flags):
                done = self.record("touch", "ran", flags=flags, status=125)
                self.assertIn(words, re.sub(r"\s+", " ", done.stderr))
                self.assertFalse((self.dir / "ran").exists())
