"""What one command costs, in time and in memory."""

import functools
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .process import MEGABYTE, Command, Outcome, run
from .session import Session

MOST_RUNS = 5


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float


def run_for_memory(session: Session, command: Command,
                   keep_output: bool = False) -> tuple[Outcome, float]:
    """With the peak of its largest process, in MB. `time` adds a little to the outcome's times."""
    peak = session.directory / "peak"
    outcome = run(["time", "-f", "%M", "-o", peak, *command], session.directory, keep_output)
    return outcome, int(peak.read_text()) * 1024 / MEGABYTE


def repeat(session: Session, command: Command, seconds: float) -> list[Outcome]:
    """As many runs as fit in about that time, and at least one."""
    outcomes: list[Outcome] = []
    while len(outcomes) < MOST_RUNS and sum(outcome.wall for outcome in outcomes) < seconds:
        outcomes.append(run(command, session.directory, keep_output=False))
    return outcomes


@functools.cache
def cost(session: Session, *command: str | Path, seconds: float = 4) -> Cost:
    """The median wall time. A command that takes longer than `seconds` runs only once."""
    first, megabytes = run_for_memory(session, command)
    outcomes = [first] if first.wall > seconds else repeat(session, command, seconds)
    return Cost(1000 * median(outcome.wall for outcome in outcomes), megabytes)


def times(session: Session, commands: dict[str, Command]) -> dict[str, float]:
    return {name: cost(session, *command).milliseconds for name, command in commands.items()}
