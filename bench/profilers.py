"""How each profiler is run, and how its recordings are read."""

import bisect
import functools
import gzip
import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from .process import Command, Failure, Outcome
from .session import Session, ticktally_path
from .stacks import Frame, Stack, entry_points


class Aim(Enum):
    """A peer gets the flags that suit each measure best. ticktally keeps its defaults."""

    WHOLE_STACKS = auto()
    LOW_COST = auto()
    QUICK_REPORT = auto()
    MANY_SAMPLES = auto()


class Profiler(ABC):
    name: str
    file_name: str

    def __init__(self, session: Session, program: str | Path) -> None:
        self.session = session
        self.program = program
        self.file = session.directory / self.file_name

    def recorder(self, aim: Aim, rate: int) -> Command:
        """The start of a command line that records the rest into a fresh `self.file`."""
        self.file.unlink(missing_ok=True)
        return [*self.record_command(aim, str(rate)), "-o", self.file, "--"]

    @abstractmethod
    def record_command(self, aim: Aim, rate: str) -> Command: ...

    @abstractmethod
    def stacks(self) -> Iterator[Stack]: ...

    @abstractmethod
    def kept_and_lost(self, recording: Outcome) -> tuple[int, int]: ...

    @abstractmethod
    def report_seconds(self, *flags: str) -> float: ...


class Ticktally(Profiler):
    name = "ticktally"
    file_name = "profile.tally"

    def record_command(self, aim: Aim, rate: str) -> Command:
        return [self.program, "record", "-F", rate]

    def stacks(self) -> Iterator[Stack]:
        @functools.cache
        def frame(name: str) -> Frame:
            match = re.fullmatch(r"(.+)\+0x([0-9a-f]+)", name)
            return Frame(name, match[1], int(match[2], 16)) if match else Frame(name)

        folded = self.session.run(self.program, "export", self.file, "--format", "folded").stdout
        for line in folded.splitlines():
            text, samples = line.rsplit(" ", 1)
            yield Stack([frame(name) for name in text.split(";")[1:] if name != "[cut]"],
                        int(samples))

    def kept_and_lost(self, recording: Outcome) -> tuple[int, int]:
        info = json.loads(self.session.run(self.program, "info", self.file, "--json").stdout)
        return info["events"][0]["samples"], info["lost"]

    def report_seconds(self, *flags: str) -> float:
        return self.session.run(self.program, "report", self.file).wall


class Perf(Profiler):
    name = "perf"
    file_name = "perf.data"
    FLAGS = {
        Aim.WHOLE_STACKS: ["--call-graph", "dwarf,65528"],
        Aim.LOW_COST: ["--call-graph", "dwarf", "-z"],
        Aim.QUICK_REPORT: ["--call-graph", "dwarf"],
        Aim.MANY_SAMPLES: ["-g"],
    }

    def record_command(self, aim: Aim, rate: str) -> Command:
        # With ASLR, perf 6.1 often cannot unwind through libc after an exec.
        return ["setarch", "-R", self.program, "record", "--no-bpf-event", "-B", "-N",
                "-e", "cpu-clock", "-F", rate, *self.FLAGS[aim]]

    def script(self, *flags: str) -> str:
        return self.session.run(self.program, "script", "-i", self.file, *flags).stdout

    def stacks(self) -> Iterator[Stack]:
        text = self.script("--max-stack", "4096", "--no-inline", "-F", "tid,ip,sym,dso")
        for sample in text.split("\n\n"):
            frames = re.findall(r"^\t\s*([0-9a-f]+) (.*) \((.*)\)$", sample, re.MULTILINE)
            if sample.strip():
                # perf ends some whole stacks with a frame at address -1.
                yield Stack([Frame(name, module, int(address, 16))
                             for address, name, module in reversed(frames)
                             if address != "f" * 16], 1)

    def kept_and_lost(self, recording: Outcome) -> tuple[int, int]:
        text = self.script("--show-lost-events", "-G", "-F", "tid")
        lost = re.findall(r"PERF_RECORD_LOST lost (\d+)", text)
        return text.count("\n") - len(lost), sum(map(int, lost))

    def report_seconds(self, *flags: str) -> float:
        return self.session.run(self.program, "report", "-i", self.file, "--stdio", *flags).wall


class Samply(Profiler):
    name = "samply"
    file_name = "samply.json.gz"

    def record_command(self, aim: Aim, rate: str) -> Command:
        names = ["--unstable-presymbolicate"] if aim is Aim.QUICK_REPORT else []
        return [self.program, "record", "--save-only", "-r", rate, *names]

    @functools.cache
    def symbols(self, path: str, build_id: str) -> list[tuple[int, str]]:
        """Its file has no names. They are looked up by offset from the image's base."""
        debug_file = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        entries = entry_points(path)
        base = entries[0] - entries[1] if entries else 0
        try:
            text = self.session.run("nm", "-n", debug_file if debug_file.exists() else path).stdout
        except Failure:  # The vDSO and generated code have no file.
            text = ""
        return [(-1, "")] + [(int(address, 16) - base, name) for address, name
                             in re.findall(r"^(\w+) [TtWwi] (.*)", text, re.MULTILINE)]

    def stacks(self) -> Iterator[Stack]:
        profile = json.loads(gzip.decompress(self.file.read_bytes()))
        for thread in profile["threads"]:
            frames = []
            for address, function in zip(thread["frameTable"]["address"],
                                         thread["frameTable"]["func"]):
                resource = thread["funcTable"]["resource"][function]
                if resource < 0:
                    frames.append(Frame(""))
                    continue
                module = profile["libs"][thread["resourceTable"]["lib"][resource]]
                symbols = self.symbols(module["path"], module["codeId"] or "")
                name = symbols[bisect.bisect_left(symbols, (address + 1, "")) - 1][1]
                frames.append(Frame(name, module["path"], address))
            for node, samples in Counter(thread["samples"]["stack"]).items():
                stack = []
                while node is not None:
                    stack.append(frames[thread["stackTable"]["frame"][node]])
                    node = thread["stackTable"]["prefix"][node]
                yield Stack(stack[::-1], samples)

    def kept_and_lost(self, recording: Outcome) -> tuple[int, int]:
        threads = json.loads(gzip.decompress(self.file.read_bytes()))["threads"]
        lost = re.findall(r"Lost (\d+) events", recording.stdout + recording.stderr)
        return sum(thread["samples"]["length"] for thread in threads), sum(map(int, lost))

    def report_seconds(self, *flags: str) -> float:
        return 0  # It has no text report: its work ends with the recording.


def why_unusable(peer: Profiler) -> str:
    if not shutil.which(peer.program):
        return f"it is not on PATH, and ${peer.name.upper()} does not name it"
    try:
        peer.session.run(*peer.recorder(Aim.LOW_COST, 999), "true")
    except Failure as failure:
        if "perf_event_paranoid" not in str(failure):
            return " ".join(str(failure).split())
        level = Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip()
        return (f"it refuses to run while kernel.perf_event_paranoid is {level}. "
                "To mend that: `sudo sysctl kernel.perf_event_paranoid=1`")
    return ""


@functools.cache
def profilers(session: Session) -> list[Profiler]:
    """ticktally, then the peers that work here. Says why any other does not."""
    usable: list[Profiler] = [Ticktally(session, ticktally_path())]
    for peer in (Perf(session, os.environ.get("PERF", "perf")),
                 Samply(session, os.environ.get("SAMPLY", "samply"))):
        if reason := why_unusable(peer):
            print(f"{peer.name} is not measured: {reason}\n")
        else:
            print(f"Peer: {session.run(peer.program, '--version').stdout}")
            usable.append(peer)
    return usable
