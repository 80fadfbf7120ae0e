"""The base class of the end-to-end tests: a scratch directory and an ordinary user."""

import atexit
import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from .fixtures import BUILD, compiled
from .folded import describe, parse_folded, total

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
PATIENCE = 120  # Seconds. Only a hang reaches it.
SANITIZER_STATUS = 99
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
    "LANG": "C.UTF-8",
    # gcc's runtime would refuse to follow a library that a test preloads.
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:verify_asan_link_order=0",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1:atexit_sleep_ms=0",
}


class Crash(Exception):
    """Unlike a failed assertion, it never earns a test another attempt."""


def check_for_crash(process, stderr="", expected=None):
    """A shell between us and the process turns a signal into a status."""
    status = process.returncode
    crashed = status != expected and any(status in (-each, 128 + each) for each in CRASH_SIGNALS)
    if crashed or status == SANITIZER_STATUS or SANITIZER_REPORT.search(os.fsdecode(stderr or "")):
        raise Crash(f"{process.args} exited {status}:\n{stderr}")


def identity(privileged):
    if privileged or not IS_ROOT:
        return {}
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def reachable_copy(path):
    """A copy that any user can run, wherever the checkout lies."""
    directory = Path(tempfile.mkdtemp(prefix="ticktally-bin-"))
    atexit.register(shutil.rmtree, directory)
    directory.chmod(0o755)
    copy = Path(shutil.copy(path, directory))
    copy.chmod(0o755)
    return copy


@functools.cache
def ticktally_path():
    return reachable_copy(os.environ.get("TICKTALLY", BUILD / "ticktally"))


@functools.cache
def perf_refusal(privileged=False):
    """Why the kernel refuses this user perf events, or "". It is asked without ticktally."""
    probe = reachable_copy(compiled("perf_probe.c"))
    return subprocess.run([probe], stdout=subprocess.PIPE, text=True, cwd="/",
                          **identity(privileged)).stdout.strip()


class Case(unittest.TestCase):
    """Commands run in `self.dir`, unprivileged unless `privileged` is set here or in a call."""

    privileged = False
    maxDiff = None

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="ticktally-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.dir)
        self.give(self.dir)

    def give(self, path):
        """Makes the unprivileged user the owner of `path`."""
        if IS_ROOT:
            os.chown(path, NOBODY, NOBODY)
        return path

    def write(self, name, content, mode=0o644):
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return self.give(path)

    def program(self, *sources, name=None, **options):
        """Puts a program from tests/programs in the scratch directory; see `compiled`."""
        binary = compiled(*sources, **options)
        return self.write(name or binary.name, binary.read_bytes(), 0o755)

    def start(self, *command, privileged=None, env=None, **options):
        """Starts any command in a process group of its own, which ends with the test."""
        privileged = self.privileged if privileged is None else privileged
        defaults = {"cwd": self.dir, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                    "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        options = defaults | identity(privileged) | options
        if options["text"]:
            options |= {"encoding": "utf-8", "errors": "surrogateescape"}
        process = subprocess.Popen([os.fspath(word) if isinstance(word, (bytes, Path))
                                    else str(word) for word in command],
                                   env=ENVIRONMENT | {"HOME": str(self.dir)} | (env or {}),
                                   **options)
        self.addCleanup(self._stop, process)
        return process

    @staticmethod
    def _stop(process):
        with process:
            if process.returncode is None:  # Not reaped, so the id is still its own.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
        if process.returncode == SANITIZER_STATUS:
            check_for_crash(process)

    def await_end(self, process, patience=PATIENCE):
        """Leaves it to be reaped, so that its group can still be stopped."""
        self.wait_until(
            lambda: os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG),
            f"{process.args} to end", patience)

    def finish(self, process, status=0, input=None):
        """Waits for `process` and checks its exit status, unless `status` is None."""
        stdout, stderr = process.communicate(input, timeout=PATIENCE)
        check_for_crash(process, stderr, expected=status)
        if status is not None:
            self.assertEqual(process.returncode, status,
                             f"{process.args} exited {process.returncode}:\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def execute(self, *command, status=0, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*command, **options), status, input)

    def ticktally(self, *arguments, **options):
        return self.execute(ticktally_path(), *arguments, **options)

    def require_perf(self, privileged=None):
        refusal = perf_refusal(self.privileged if privileged is None else privileged)
        if refusal:
            self.skipTest(f"the kernel refuses perf events to this user: {refusal}")

    def require_root(self):
        if not IS_ROOT:
            self.skipTest("only root can set this up")

    def require_tool_works(self, *command):
        """Skips unless `command` succeeds; containers often forbid namespaces, for one."""
        done = self.execute(*command, status=None)
        if done.returncode:
            self.skipTest(f"{command[0]} does not work here: {done.stderr.strip()}")

    def record(self, *command, flags=("-q",), **options):
        """Records `command` into profile.tally."""
        self.require_perf(options.get("privileged"))
        return self.ticktally("record", *flags, "--", *command, **options)

    def start_waiting(self, *command):
        """Starts recording a command that prints a line and then waits for its input to end."""
        self.require_perf()
        # A shell has background jobs, which these tests may be, ignore SIGINT.
        recorder = self.start("env", "--default-signal", ticktally_path(), "record", "-q", "--",
                              *command, stdin=subprocess.PIPE)
        if not recorder.stdout.readline():
            self.fail(f"the command never spoke: {self.finish(recorder, None).stderr}")
        return recorder

    def json(self, *arguments, **options):
        return json.loads(self.ticktally(*arguments, "--json", **options).stdout)

    def info(self, *arguments, **options):
        return self.json("info", *arguments, **options)

    def folded(self, *arguments, **options):
        return parse_folded(
            self.ticktally("export", *arguments, "--format", "folded", **options).stdout)

    def wait_until(self, condition, what, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {what}")
            time.sleep(0.01)

    def through(self, stacks, pattern, at_least=20):
        """The stacks whose folded text matches `pattern`, which must have enough samples."""
        chosen = [stack for stack in stacks if re.search(pattern, stack.text)]
        self.assertGreaterEqual(total(chosen), at_least,
                                f"too few samples match {pattern}:\n{describe(stacks)}")
        return chosen

    def assert_share(self, stacks, pattern, at_least=1.0, at_most=1.0):
        """Checks the share of the samples whose folded text matches `pattern`."""
        self.assertGreater(total(stacks), 0, "there are no samples")
        matching = [stack for stack in stacks if re.search(pattern, stack.text)]
        others = [stack for stack in stacks if not re.search(pattern, stack.text)]
        share = total(matching) / total(stacks)
        summary = f"{total(matching)} of {total(stacks)} samples match {pattern}"
        self.assertGreaterEqual(share, at_least, f"{summary}; not these:\n{describe(others)}")
        self.assertLessEqual(share, at_most, f"{summary}:\n{describe(matching)}")

    def assert_none(self, stacks, pattern):
        self.assert_share(stacks, pattern, 0, 0)
