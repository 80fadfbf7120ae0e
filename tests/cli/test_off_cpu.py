"""`record --off-cpu` gives waiting its stacks and its true share of wall time."""

import os

from support import Case
from support.folded import total
from support.stacks import MAIN, only_x86_64

OFF_CPU = ("-q", "--off-cpu")
SLEEP = "usleep;.*nanosleep[^;]*$"


class OffCpu(Case):
    def waiter(self, flags=(), **options):
        return self.program("waiter.c", flags=("-pthread", *flags), **options)

    def wait(self, *arguments, **options):
        """The program's stacks, and the shares that it measured itself."""
        done = self.record(self.waiter(**options), *map(str, arguments), flags=OFF_CPU)
        truth = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
        return self.through(self.folded(), "^waiter;"), truth

    def assert_true_shares(self, stacks, truth, *names):
        for name in names:
            self.assert_share(stacks, f"{MAIN}[^;]+;{name}(;|$)", truth[name] - 0.05,
                              truth[name] + 0.05)

    def test_long_sleeps_and_work(self):
        stacks, truth = self.wait("turns", 600, 50000, 100000, 50000)
        self.assert_true_shares(stacks, truth, "first_wait", "second_wait", "work")

    def test_the_weights_add_up_to_the_lifetime(self):
        stacks, truth = self.wait("pipes", 200, 0)
        self.assertGreaterEqual(total(stacks), truth["nanoseconds"])
        self.assertLessEqual(total(stacks), self.info()["duration"] + 50e6)

    def test_sleeps_much_shorter_than_a_period_are_told_apart(self):
        stacks, _ = self.wait("turns", 600, 50, 50, 0, flags=("-O0",))
        sleeps = self.through(stacks, SLEEP)
        self.assert_share(sleeps, f"{MAIN}turns;(first|second)_wait;{SLEEP}")
        for name in ("first_wait", "second_wait"):
            self.assert_share(sleeps, name, 0.1)

    def test_time_spent_preempted_goes_where_the_thread_runs(self):
        stacks, truth = self.wait("rivals", 400, 2)
        self.assertLess(truth["running"], 0.5)
        self.assertGreaterEqual(total(stacks), truth["nanoseconds"])
        self.assert_share(self.through(stacks, MAIN), f"{MAIN}rivals;work", 0.8)

    @only_x86_64
    def test_frames_that_need_the_frame_pointer(self):
        for compiler in ("gcc", "clang"):
            for flags in (("-O0",), (), ("-fno-omit-frame-pointer",)):
                with self.subTest(compiler=compiler, flags=flags):
                    stacks, _ = self.wait("frames", 210, flags=flags, compiler=compiler)
                    for name in ("with_alloca", "with_buffer"):
                        self.assert_share(self.through(stacks, f";{name};{SLEEP}"),
                                          f"{MAIN}frames;{name};{SLEEP}")
                    self.assert_share(self.through(stacks, "vfork$"), f"{MAIN}frames;_*vfork$")

    def test_a_stack_of_megabytes_is_whole(self):
        stacks, _ = self.wait("deep", 500, 3000)
        self.assert_share(self.through(stacks, SLEEP), f"{MAIN}(deep;){{3000}}{SLEEP}", 0.95)

    def test_idle_threads_take_few_samples(self):
        stacks, _ = self.wait("crowd", 600, 200)
        self.assertGreater(total(self.through(stacks, f";idle;{SLEEP}")), 0.9 * 200 * 600e6)
        self.assertLess(self.info()["events"][0]["samples"], 200 * 30)

    def test_a_process_that_hides_itself_has_cut_stacks(self):
        stacks, truth = self.wait("hidden", 100)
        self.assertGreaterEqual(total(stacks), truth["nanoseconds"])
        self.assert_share(stacks, r";\[cut\]", 0.5)
        self.assertGreater(self.info()["stacks"]["cut"]["no_copy"], 0)
        self.assertIn("non-dumpable", " ".join(self.info()["warnings"]))

    def test_processes_that_exit_are_not_called_hidden(self):
        self.record("sh", "-c", "for i in $(seq 100); do sleep 0.001; done", flags=OFF_CPU)
        self.assertNotIn("non-dumpable", " ".join(self.info()["warnings"]))

    def test_every_thread_of_a_crowd_gets_its_look(self):
        self.require_perf()
        process = self.start(self.waiter(), "crowd", "60000", "2000")
        self.wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 2000, "its threads")
        self.ticktally("record", *OFF_CPU, "-d", "0.1", "-p", str(process.pid))
        self.assert_share(self.folded(), f";idle;{SLEEP}", 0.9)

    def test_a_wait_that_spans_the_attach_counts_and_can_be_filtered(self):
        self.require_perf()
        process = self.start(self.waiter(), "deep", "60000", "1")
        with open(f"/proc/{process.pid}/stat") as stat:
            self.wait_until(lambda: stat.seek(0) == 0 and "(waiter) S" in stat.read(), "its sleep")
        self.ticktally("record", *OFF_CPU, "-d", "0.8", "-p", str(process.pid))
        self.assert_share(self.folded(), f"{MAIN}deep;{SLEEP}", 0.99)
        self.assertGreater(total(self.folded()), 0.7e9)
        self.assertAlmostEqual(total(self.folded("--time", "0.2-0.6")), 0.4e9, delta=0.2e9)
