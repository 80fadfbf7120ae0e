"""`record` under a seccomp filter that refuses perf_event_open."""

import errno

from support.case import Case, ticktally_path
from support.stacks import MAIN, only_x86_64


class LockedDown(Case):
    def trace(self, *command, flags=(), number=errno.EPERM, **options):
        return self.execute(self.program("deny_perf.c"), number, ticktally_path(), "record",
                            *flags, "--", *command, **options)

    def test_the_split_shows_with_whole_stacks(self):
        for number in (errno.EPERM, errno.EACCES, errno.ENOSYS):
            with self.subTest(errno.errorcode[number]):
                done = self.trace(self.program("undisturbed.c"), "split", number=number)
                self.assertIn("ptrace", done.stderr)
                stacks = self.folded()
                self.assert_share(stacks, r"^[^;]*;\[cut\]", 0, 0.01)
                self.assert_share(stacks, f"{MAIN}three", 0.6, 0.9)
                self.assert_share(stacks, f"{MAIN}one", 0.1, 0.4)

    def test_children_and_orphans_are_sampled(self):
        program = self.program("undisturbed.c")
        self.trace("sh", "-c", f"({self.program('spin.c')} 200 &) | cat; {program} split; exit 7",
                   status=7)
        self.through(self.folded(), f"{MAIN}spin", 5)
        self.through(self.folded(), f"{MAIN}three", 5)

    @only_x86_64
    def test_no_call_fails_or_ends_early(self):
        self.trace(self.program("undisturbed.c"), "calls", flags=("-F", 5000))
        self.through(self.folded(), MAIN)

    def test_signals_arrive_once_and_in_order(self):
        self.trace(self.program("undisturbed.c"), "signals", flags=("-F", 5000))
        self.through(self.folded(), MAIN, 5)

    def test_waiting_time_is_refused(self):
        done = self.trace("true", flags=("--off-cpu",), status=125)
        self.assertIn("waiting time cannot be recorded", done.stderr)
