"""Signals, full disks and refusals keep what can be kept, and name their true cause."""

import errno
import fcntl
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

from support import Case, ticktally_path
from support.case import PATIENCE
from support.folded import parse_folded, total
from support.stacks import MAIN


class Interruptions(Case):
    def start_app(self):
        """Returns once the program has burnt its first 200 ms and waits."""
        return self.start_waiting(self.program("spin.c", flags=("-DLEAF=original",), name="app"),
                                  200, 200)

    def await_samples_on_disk(self):
        def enough():
            done = self.ticktally("export", "--format", "folded", status=None)
            return total(parse_folded(done.stdout)) >= 50
        self.wait_until(enough, "samples to be written while the program is idle")

    def assert_named(self, finished):
        self.assertEqual(self.info()["finished"], finished)
        self.assert_share(self.through(self.folded(), "^app;", 50), f"{MAIN}original", 0.9)

    def test_signals_leave_a_finished_file(self):
        for send, number in ((os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM),
                             (os.killpg, signal.SIGHUP), (os.kill, signal.SIGINT),
                             (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)):
            with self.subTest(number.name, send=send.__name__):
                recorder = self.start_app()
                send(recorder.pid, number)
                recorder.wait(PATIENCE / 4)
                self.finish(recorder, 128 + number)
                self.assert_named(finished=True)

    def test_a_command_that_survives_ctrl_c_is_still_recorded(self):
        self.program("spin.c", flags=("-DLEAF=original",), name="app")
        recorder = self.start_waiting("env", "--ignore-signal=INT", "./app", 0, 200)
        os.killpg(recorder.pid, signal.SIGINT)
        self.finish(recorder, 0)
        self.assert_named(finished=True)

    def test_ctrl_c_reaches_a_command_that_made_its_own_group(self):
        self.require_perf()
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        recorder = self.start("env", "--default-signal", ticktally_path(), "record", "-q", "--",
                              "timeout", 20, "sh", "-c", "echo started; exec sleep 20",
                              stdin=terminal,
                              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        recorder.stdout.readline()
        os.write(keyboard, b"\x03")
        self.finish(recorder, 128 + signal.SIGINT)

    def test_a_signal_ends_the_wait_for_a_pipes_reader(self):
        os.mkfifo(self.dir / "pipe")
        self.give(self.dir / "pipe")
        self.execute("timeout", "--kill-after=20", 0.5, ticktally_path(), "record", "-o", "pipe",
                     "true", status=124)

    def test_after_sigkill_names_come_only_from_the_same_build(self):
        recorder = self.start_app()
        self.await_samples_on_disk()
        os.killpg(recorder.pid, signal.SIGKILL)
        self.finish(recorder, -signal.SIGKILL)
        self.assert_named(finished=False)

        self.program("spin.c", flags=("-DLEAF=rebuilt",), name="app")
        stacks = self.folded()
        self.assert_none(stacks, "rebuilt")
        self.assert_share(stacks, r";app\+0x[0-9a-f]+$", 0.8)

    def test_a_write_that_fails_keeps_what_was_written(self):
        recorder = self.start_app()
        self.await_samples_on_disk()
        size = (self.dir / "profile.tally").stat().st_size
        self.execute("prlimit", "--pid", recorder.pid, f"--fsize={size + 10}")
        self.assertRegex(self.finish(recorder, 125).stderr, r"(?s)profile\.tally.*ulimit -f")
        self.assert_named(finished=False)

    def test_a_full_disk_says_so(self):
        self.require_perf()
        (self.dir / "disk").mkdir()
        on_full_disk = ("unshare", "--map-root-user", "--mount", "sh", "-ec",
                        'mount -t tmpfs -o size=4k none disk; cd disk; echo >filler; exec "$@"',
                        "sh")
        self.require_tool_works(*on_full_disk, "true")
        done = self.execute(*on_full_disk, ticktally_path(), "record", "--", "true", status=125)
        self.assertIn(os.strerror(errno.ENOSPC), done.stderr)


class Refusals(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()

    def record_under(self, *setup, **options):
        return self.execute(*setup, ticktally_path(), "record", "--", self.program("spin.c"), 50,
                            **options)

    def test_seccomp(self):
        for number in (errno.EPERM, errno.EACCES, errno.ENOSYS):
            with self.subTest(errno.errorcode[number]):
                done = self.execute(self.program("deny_perf.c"), number, ticktally_path(), "record",
                                    "-e", "page-faults", "--", "true", status=125)
                self.assertIn("seccomp", done.stderr)
                self.assertFalse((self.dir / "profile.tally").exists())

    def lone_user(self):
        """The kernel shares an allowance among a user's processes, such as the other tests."""
        self.require_root()
        self.dir.chmod(0o777)
        return {"user": 60000 + os.getpid() % 4000}

    def test_little_locked_memory_is_enough(self):
        user = self.lone_user()
        self.record_under("prlimit", "--memlock=65536", **user)
        self.assert_share(self.folded(**user), f"{MAIN}spin", 0.8)

    def test_no_locked_memory(self):
        user = self.lone_user()
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 0:
            self.skipTest("the kernel does not limit rings at this paranoid level")
        holder = self.start("prlimit", "--memlock=0", self.program("hold_rings.c"),
                            stdin=subprocess.PIPE, **user)
        self.assertEqual(holder.stdout.readline(), "holding\n")
        done = self.record_under("prlimit", "--memlock=0", status=125, **user)
        self.assertRegex(done.stderr, r"(?s)lock.*(ulimit -l|perf_event_mlock_kb)")

    def test_few_open_files(self):
        statuses = set()
        for limit in (5, 6, 7, 8, 10, 12, 16, 64 + 2 * os.cpu_count()):
            with self.subTest(limit):
                done = self.record_under("prlimit", f"--nofile={limit}", status=None)
                statuses.add(done.returncode)
                if done.returncode or "ulimit -n" in done.stderr:
                    self.assertIn("ulimit -n", done.stderr)
                else:
                    self.assert_share(self.folded(), f"{MAIN}spin", 0.8)
        self.assertEqual(statuses, {0, 125})
