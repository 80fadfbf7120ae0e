"""Every report says how its weight splits between modes, and which event it shows."""

from support.made_up import MS, SYSTEM, TOO_DEEP, MadeUpCase, Thread, samples

VIEWS = ((), ("--tree",), ("--callers",), ("--callers=main",), ("--by", "thread"))
NO_CPU = -1


class Split(MadeUpCase):
    def check(self, text, split, *filters):
        for view in VIEWS:
            self.assertIn(text, self.report(*view, *filters))
            self.assertEqual(self.json("report", *view, *filters)["split"], split)

    def test_of_the_selected_samples(self):
        self.make(samples(5, "main lex") + samples(1, "main load")
                  + samples(1, "main load vfs_read", kernel=True, weight=4 * MS))
        self.check("60.0% in user mode, 40.0% in the kernel.", {"user": 6 * MS, "kernel": 4 * MS})
        self.check("20.0% in user mode, 80.0% in the kernel.", {"user": MS, "kernel": 4 * MS},
                   "--function", "load")

    def test_a_mode_that_was_not_sampled_has_no_share(self):
        self.make(samples(5, "main"), user_only=True)
        self.check("kernel mode was not sampled", {"user": 5 * MS, "kernel": None})
        self.assertIn("perf_event_paranoid=1", self.report())
        self.make(samples(5, "main", kernel=True), events=[("cpu-clock:k", "ns", MS)],
                  user_time=900 * MS, system_time=5 * MS)
        self.check("user mode was not sampled", {"user": None, "kernel": 5 * MS})
        self.assertEqual(self.json("report")["notes"], [])

    def test_modifiers_are_told_from_names(self):
        for event, asked in (("cycles:up", True), ("cpu/event=1/u", True), ("tlb:flush", False)):
            self.make(samples(5, "main"), events=[(event, "", 1)], user_only=True)
            self.assertEqual("perf_event_paranoid" not in self.report(), asked, event)

    def test_running_against_waiting(self):
        self.make(samples(1, "main") + samples(3, "main nap", cpu=NO_CPU), user_only=True,
                  events=[("wall-clock", "ns", MS)], user_time=900 * MS, system_time=90 * MS)
        self.check("25.0% running (kernel mode was not sampled), 75.0% waiting",
                   {"user": MS, "kernel": None, "waiting": 3 * MS})
        self.assertNotIn("CPU time", self.report())

    def test_kernel_time_that_is_known_without_samples(self):
        self.make(samples(3, "main") + samples(1, "[kernel]", kernel=True), user_only=True,
                  events=[("wall-clock", "ns", MS)])
        self.check("(75.0% in user mode, 25.0% in the kernel)",
                   {"user": 3 * MS, "kernel": MS, "waiting": 0})

    def test_idle_time_is_not_the_kernels(self):
        idle = Thread("swapper", 0, "swapper", 0)
        self.make(samples(3, "main") + samples(1, "main read", kernel=True)
                  + samples(6, "do_idle", kernel=True, thread=idle), target=SYSTEM, command=())
        self.check("30.0% in user mode, 10.0% in the kernel, 60.0% idle.",
                   {"user": 3 * MS, "kernel": MS, "idle": 6 * MS})
        self.assertIn("profile.tally: the whole system", self.report())

    def test_ptrace_is_told_of(self):
        self.make(samples(3, "main"), user_only=True, traced=True)
        self.assertIn("Sampled with ptrace", self.report())

    def test_cut_stacks_count_by_their_weight(self):
        self.make(samples(1, "main", weight=99 * MS) + samples(1, "lex", quality=TOO_DEEP))
        self.assertIn("up to 1.0% too low", self.report())


class Events(MadeUpCase):
    def test_the_others_are_named_and_counts_are_not_time(self):
        self.make(samples(2, "main") + samples(3, "main fill", event=1, weight=1000),
                  events=[("cpu-clock", "ns", MS), ("page-faults", "", 1000), ("cs", "", 1)],
                  user_only=True, user_time=900 * MS, system_time=90 * MS)
        self.assertIn("This shows cpu-clock. The recording also has page-faults, cs;",
                      self.report())
        self.assertEqual(self.json("report")["events"], ["cpu-clock", "page-faults", "cs"])
        faults = self.report("-e", "page-faults")
        self.assertIn("3 samples: 3,000 page-faults in", faults)
        self.assertNotRegex(faults, "(?i)time")
        self.assertIn("the event did not occur", self.report("-e", "cs"))


class Summary(MadeUpCase):
    def test_covers_each_event_and_says_how_to_see_the_kernel(self):
        summary = self.record("true", flags=("-e", "cpu-clock,page-faults", "-c", "100000")).stderr
        self.assertRegex(summary, r"(?s)of cpu-clock in .* page-faults in ")
        self.assertEqual("perf_event_paranoid=1" in summary,
                         not self.json("report")["kernel_sampled"])

    def test_of_the_system_leads_with_processes(self):
        self.require_root()
        summary = self.record("sleep", "0.1", flags=("-a",), privileged=True).stderr
        self.assertRegex(summary, r"(?s)in the kernel.* Process +PID\n.* Function +Module\n")
