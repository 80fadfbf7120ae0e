"""Recordings made to order, so that a report's right answer is known exactly."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
from typing import NamedTuple

from .case import Case, ticktally_path
from .fixtures import BUILD

MS = 1_000_000
WHOLE, INFERRED, TOO_DEEP, AMBIGUOUS, NO_UNWIND_INFO = range(5)
COMMAND, PROCESSES, SYSTEM = range(3)
FILE, VDSO, JIT, KERNEL = range(1, 5)


class Frame(NamedTuple):
    module: str
    locations: tuple  # (function, file, line), outermost first.
    kind: int = FILE


class Thread(NamedTuple):
    name: str = "app"
    tid: int = 100
    process: str = "app"
    pid: int = 100


class Sample(NamedTuple):
    frames: tuple  # Outermost first. A string is a function of /bin/app with no source.
    weight: int = MS
    thread: Thread = Thread()
    time: int = 0
    quality: int = WHOLE
    event: int = 0
    kernel: bool = False
    cpu: int = 0
    own_frames: int = 0


def samples(count, stack, **fields):
    return [Sample(tuple(stack.split()), **fields)] * count


def describe(samples, *, events=(("cpu-clock", "ns", MS),), user_only=False, command=("app",),
             warnings=(), lost=0, throttled=0, user_time=0, system_time=0, finished=True,
             target=COMMAND, traced=False, host="", rank=-1):
    """The words that tests/report/make_profile.c reads."""
    processes, threads, modules, frames, stacks, rows = {}, {}, {}, {}, {}, []

    def index(table, item):
        return table.setdefault(item, len(table))

    for sample in samples:
        stack = int(sample.quality > INFERRED)
        for frame in sample.frames:
            if isinstance(frame, str):
                frame = Frame("/bin/app", ((frame, "", 0),))
            stack = 2 + index(stacks, (stack, index(frames, frame)))
        name, tid, process, pid = sample.thread
        thread = index(threads, (index(processes, (pid, process)), tid, name))
        rows.append((sample.time, sample.weight, stack, thread, sample.event, sample.quality,
                     int(sample.kernel), sample.cpu, sample.own_frames))
    frame_rows = [(index(modules, (frame.kind, frame.module)), len(frame.locations),
                   *(field for location in reversed(frame.locations) for field in location))
                  for frame in frames]
    words = []
    for table in (processes, threads, modules, frame_rows, stacks,
                  [(*event, int(user_only)) for event in events], rows, zip(command),
                  zip(warnings)):
        table = list(table)
        words += [len(table), *(field for row in table for field in row)]
    return [*words, host, rank + 1, target, int(traced), 3000 * MS, lost, throttled, user_time,
            system_time, int(finished)]


class MadeUpCase(Case):
    def make(self, samples, name="profile.tally", **facts):
        path = self.dir / name
        words = b"".join(os.fsencode(str(word)) + b"\0" for word in describe(samples, **facts))
        subprocess.run([BUILD / "tests" / "report" / "make_profile", path], input=words, check=True)
        self.give(path)

    def report(self, *arguments, **options):
        return self.ticktally("report", *arguments, **options).stdout

    def refusal(self, *arguments, **options):
        done = self.ticktally(*arguments, status=2, **options)
        self.assertFalse(done.stdout)
        return done.stderr

    def on_terminal(self, *arguments, columns=80, env=None):
        """What a command shows on a terminal. Fails unless that is valid UTF-8."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        process = self.start(ticktally_path(), *arguments, stdout=theirs,
                             env={"TERM": "xterm"} | (env or {}))
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # The other side has closed.
            pass
        self.finish(process)
        return shown.decode().replace("\r\n", "\n")
