"""Stacks deeper than the kernel's copy are completed, and not with another call's frames."""

from support import Case
from support.folded import describe, total
from support.stacks import CUT, MAIN, THREAD, has_wrong_caller


class Deep(Case):
    def check(self, depth, frame_bytes, *thread):
        self.record(self.program("deep.c"), depth, frame_bytes, *thread)
        stacks = self.through(self.folded(), ";leaf$")
        true_stack = f"{THREAD if thread else MAIN}top;(descend;){{{depth}}}leaf$"
        self.assert_share(stacks, f"{true_stack}|{CUT};(descend;)*leaf$")
        self.assert_share(stacks, true_stack, 0.9)
        return self.info()["stacks"]

    def test_more_than_127_frames(self):
        quality = self.check(200, 1)
        self.assertGreater(quality["whole"], quality["inferred"])

    def test_thousands_of_frames(self):
        self.check(5000, 1)

    def test_320_kib_counts_as_inferred(self):
        quality = self.check(320, 1024)
        self.assertGreater(quality["inferred"], 5 * quality["whole"])

    def test_frames_larger_than_the_copy(self):
        self.check(20, 100_000)

    def test_a_second_thread(self):
        self.check(320, 1024, "thread")


class Callers(Case):
    def check(self, mode, turn_microseconds, wrong_at_most):
        self.record(self.program("callers.c"), mode, 700, turn_microseconds,
                    flags=("-q", "-F", 2000))
        stacks = self.through(self.folded(), ";leaf_[ab]+$", 300)
        wrong = [stack for stack in stacks if has_wrong_caller(stack)]
        self.assertLessEqual(total(wrong), wrong_at_most * total(stacks),
                             f"of {total(stacks)}:\n{describe(wrong)}")
        return stacks

    def test_twins_taking_quick_turns(self):
        self.check("twins", 30, 0.01)

    def test_twins_taking_turns_near_the_sampling_period(self):
        self.check("twins", 700, 0.01)

    def test_twins_taking_slow_turns(self):
        stacks = self.check("twins", 100_000, 0.01)
        self.through(stacks, f"{MAIN}choose;caller_a;")
        self.through(stacks, f"{MAIN}choose;caller_b;")

    def test_routes_of_many_depths(self):
        stacks = self.check("mixed", 3000, 0.001)
        self.assert_share(self.through(stacks, ";leaf_(aaa|aab|aba)$"), MAIN)
        # How many of the deepest are completed depends on how soon the recorder gets a CPU.
        self.through(stacks, f"{MAIN}.*;leaf_b..$")
