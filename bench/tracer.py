"""The `tracer` suite: what sampling with ptrace costs, beside perf events."""

import errno
import functools
from statistics import median

from .process import Command
from .profilers import Aim, Perf, Ticktally, profilers
from .session import Job, JobOutcome, Session
from .table import OURS, Row, Table, Target

EVENTS = "ticktally with perf events"
ALONE = "alone"
RATE = 999
WORKLOADS = ("xz", "sqlite")


def recorders(session: Session) -> dict[str, Command]:
    commands: dict[str, Command] = {ALONE: ()}
    for profiler in profilers(session):
        command = profiler.recorder(Aim.QUICK_REPORT, RATE)
        if isinstance(profiler, Ticktally):
            commands[OURS] = ("./deny_perf", str(errno.EPERM), *command)
            commands[EVENTS] = command
        elif isinstance(profiler, Perf):
            commands[Perf.name] = command
    return commands


@functools.cache
def runs(session: Session, workload: str) -> dict[str, list[JobOutcome]]:
    session.test_program("deny_perf")
    outcomes: dict[str, list[JobOutcome]] = {}
    for _ in range(1 if session.quick else 3):
        for tool, command in recorders(session).items():
            outcomes.setdefault(tool, []).append(session.run_job(command, Job((workload,))))
    return outcomes


def chosen(session: Session) -> list[str]:
    return [name for name in WORKLOADS if name in session.workloads] or [session.workloads[0]]


def slowdown(session: Session) -> Table:
    table = Table("Slowdown with ptrace at 999 Hz, %", 1)
    for name in chosen(session):
        walls = {tool: median(run.program_wall for run in outcomes)
                 for tool, outcomes in runs(session, name).items()}
        alone = walls.pop(ALONE)
        table.rows.append(Row(name, {tool: 100 * (wall / alone - 1)
                                     for tool, wall in walls.items()}, Target("at most", 15)))
    return table


def cpu(session: Session) -> Table:
    return Table("The recorder's CPU time with ptrace at 999 Hz, % of the program's time", 1, [
        Row(name, {tool: median(100 * run.recorder.own_cpu / run.program_wall for run in outcomes)
                   for tool, outcomes in runs(session, name).items() if tool != ALONE},
            Target("at most", 15)) for name in chosen(session)])


MEASURES = {"ptrace-slowdown": slowdown, "ptrace-cpu": cpu}
