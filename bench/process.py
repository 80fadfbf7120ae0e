"""Running and timing commands."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
ROOT = Path(__file__).resolve().parents[1]
MEGABYTE = 1e6
# perf is spared its wait for BPF events, and its pass over the file for build IDs.
PERF_RECORD = ("perf", "record", "--no-bpf-event", "-B", "-N")
CPUS = len(os.sched_getaffinity(0))


class Failure(Exception):
    """A command that the benchmark needs did not work."""


@dataclass(frozen=True)
class Outcome:
    wall: float
    ended: float  # On the real-time clock, which `drive` can read too.
    own_cpu: float  # Of all the process's threads, but none of its children.
    total_cpu: float
    stdout: str
    stderr: str


def process_cpu_seconds(pid: int) -> float:
    clock = ~pid << 3 | 2  # What clock_getcpuclockid gives. It can be read until the reaping.
    return time.clock_gettime(clock)


def run(command: Command, directory: Path, keep_output: bool = True) -> Outcome:
    # Without the user's configuration, caches and symbol servers.
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "LC_ALL": "C.UTF-8"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=directory, env=environment, stdin=subprocess.DEVNULL,
                              stdout=out if keep_output else subprocess.DEVNULL,
                              stderr=err) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            wall, ended = time.perf_counter() - began, time.time()
            own_cpu = process_cpu_seconds(process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
    if process.returncode:
        raise Failure(f"{' '.join(map(str, command))} exited {process.returncode}:\n"
                      f"{stderr[-2000:]}")
    return Outcome(wall, ended, own_cpu, usage.ru_utime + usage.ru_stime, stdout, stderr)
