"""What every suite is given: a scratch directory, the workloads and how thorough to be."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from .process import ROOT, Command, Outcome, run

WORKLOADS = ROOT / "bench" / "workloads"


def workload_names() -> list[str]:
    return sorted(path.name for path in WORKLOADS.iterdir() if path.suffix != ".md")


def ticktally_path() -> Path:
    return Path(os.environ.get("TICKTALLY", ROOT / "build" / "ticktally")).resolve()


@dataclass(frozen=True)
class Job:
    """The workloads in turn, `rounds` times over, in `copies` parallel copies."""

    workloads: tuple[str, ...]
    rounds: int = 1
    copies: int = 1


@dataclass(frozen=True)
class JobOutcome:
    recorder: Outcome
    program_wall: float
    program_ended: float
    recorder_peak_bytes: int


@dataclass(frozen=True)
class Session:
    directory: Path
    workloads: tuple[str, ...]
    quick: bool

    def run(self, *command: str | Path) -> Outcome:
        return run(command, self.directory)

    @functools.cache
    def test_program(self, name: str, *flags: str) -> Path:
        """Builds tests/programs/NAME.c, once, into ./NAME."""
        self.run("gcc", "-O2", "-g", "-pthread", *flags, ROOT / f"tests/programs/{name}.c",
                 "-o", name)
        return self.directory / name

    def run_job(self, recorder: Command, job: Job) -> JobOutcome:
        """`recorder` is the start of a command line that runs the rest; it may be empty."""
        for name in job.workloads:
            for copy in range(job.copies):
                if not (self.directory / f"{name}.{copy}").exists():
                    self.run(WORKLOADS / name, "prepare", f"{name}.{copy}")
        notes = self.directory / "notes"
        outcome = self.run(*recorder, ROOT / "bench" / "drive", notes, str(job.rounds),
                           str(job.copies), *(WORKLOADS / name for name in job.workloads))
        words = notes.read_text().split()
        began, ended = float(words[0]), float(words[1])
        return JobOutcome(outcome, ended - began, ended,
                          int(words[words.index("VmHWM:") + 1]) * 1024)

    @functools.cache
    def alone(self, workload: str) -> JobOutcome:
        """A first run with no recorder, which also warms the page cache."""
        return self.run_job((), Job((workload,)))
