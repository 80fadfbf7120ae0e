"""`record` under a seccomp filter that refuses perf_event_open."""

import errno
import os
import re
import signal
from pathlib import Path

from support.case import Case, ticktally_path
from support.stacks import MAIN, THREAD, only_x86_64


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

    def test_a_thread_that_takes_the_place_of_another(self):
        self.trace(self.program("relay.c"), "threads", flags=("-F", 200))
        self.through(self.folded(), f"{THREAD}spin", 20)
        rows = self.ticktally("report", "--by", "thread", "--limit", 30).stdout
        self.assertGreaterEqual(len(re.findall(r"%.*relay", rows)), 18, rows)

    def test_the_end_of_a_child_interrupts_no_other_thread(self):
        self.trace(self.program("relay.c"), "children", flags=("-F", 5000))

    def test_signals_arrive_once_and_in_order(self):
        self.trace(self.program("undisturbed.c"), "signals", flags=("-F", 5000))
        self.through(self.folded(), MAIN, 5)

    def test_too_high_a_rate_is_lowered_with_a_note(self):
        done = self.trace("true", flags=("-F", 6000))
        self.assertRegex(done.stderr, r"sampled at \d+ Hz instead of 6000")

    def test_waiting_time_is_refused(self):
        done = self.trace("true", flags=("--off-cpu",), status=125)
        self.assertIn("waiting time cannot be recorded", done.stderr)

    def test_an_exec_by_another_thread(self):
        self.trace(self.program("undisturbed.c"), "exec")
        self.through(self.folded(), f"{THREAD}spin", 3)
        self.through(self.folded(), f"{MAIN}three")

    def test_libraries_that_take_turns_at_one_address(self):
        libraries = [self.program("plugin.c", name=name,
                                  flags=("-shared", "-fPIC", f"-DLEAF=in_{name}"))
                     for name in ("first", "second")]
        self.trace(self.program("plugin_host.c"), "swap", *libraries)
        for name in ("first", "second"):
            self.assert_share(self.through(self.folded(), f";in_{name}$", 5), f";use_{name};", 0.8)

    def test_a_running_process(self):
        spinner = self.start(self.program("spin.c"), 60000)
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if scope.exists() and int(scope.read_text()):
            self.skipTest("Yama allows tracing descendants only")
        self.trace("sleep", 0.4, flags=("-p", spinner.pid))
        self.through(self.folded(), f"{MAIN}spin", 5)
        self.assertIsNone(spinner.poll())

    def test_job_control_and_a_killed_recorder(self):
        recorder = self.start(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "record",
                              "--", "sh", "-c", "echo $$; until [ -e end ]; do :; done; echo on")
        pid = int(recorder.stdout.readline())
        status = Path(f"/proc/{pid}/status")
        for number, state in [(signal.SIGSTOP, "T"), (signal.SIGCONT, "R")] * 10:
            os.kill(pid, number)
            self.wait_until(lambda: f"State:\t{state}" in status.read_text(), f"state {state}")
        recorder.kill()
        self.write("end", "")
        self.assertEqual(recorder.stdout.readline(), "on\n")

    def abandon(self, call, *flags):
        program = self.program("abandoned.c", flags=flags, name=call)
        recorder = self.start(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "record",
                              "--", program, call)
        self.assertEqual(recorder.stdout.readline(), "whole\n")
        self.assertEqual(recorder.wait(), -signal.SIGKILL)

    @only_x86_64
    def test_a_transfer_outlives_a_killed_recorder(self):
        for call in ("write", "writev", "sendmsg"):
            with self.subTest(call):
                self.abandon(call)

    @only_x86_64
    def test_a_32_bit_transfer_outlives_a_killed_recorder(self):
        flags = ("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")  # For <asm/socket.h>.
        try:
            self.execute(self.program("abandoned.c", flags=flags), status=None)
        except OSError as error:
            self.skipTest(f"this kernel does not run 32-bit programs: {error}")
        self.abandon("sendmsg", *flags)

    def test_both_refusals_are_named(self):
        deny = self.program("deny_perf.c", flags=("-DALSO=SYS_ptrace",))
        done = self.execute(deny, errno.EPERM, ticktally_path(), "record", "--", "true", status=125,
                            env={"LSAN_OPTIONS": "detect_leaks=0"})  # That check needs ptrace.
        for text in ("refuses perf_event_open", "refuses ptrace", "PERFMON", "SYS_PTRACE"):
            self.assertIn(text, done.stderr)
        self.assertFalse((self.dir / "profile.tally").exists())

    def test_doctor_tells_of_it(self):
        done = self.execute(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "doctor",
                            "--json", status=None)
        self.assertIn("with ptrace instead", done.stdout)
