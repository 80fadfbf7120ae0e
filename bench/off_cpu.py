"""The `off-cpu` suite: how true the shares of wall time are, and what they cost."""

import functools
import os
from statistics import median

from .process import Command, Outcome
from .session import Session, ticktally_path
from .table import OURS, Row, Table, Target

PERF = "perf"
# The arguments of tests/programs/waiter.c, with the duration left out.
WAITS = {
    "sleeps of 50 and 100 ms": ("turns", "50000", "100000", "50000"),
    "sleeps of 0.6 and 1.7 ms": ("turns", "600", "1700", "500"),
    "sleeps of 50 µs": ("turns", "50", "50", "100"),
    "replies by pipe after 50 and 150 µs": ("pipes", "50"),
    "replies by pipe at once": ("pipes", "0"),
}
LOADS = {name: WAITS[name] for name in ("sleeps of 50 µs", "replies by pipe at once")} | {
    "2,000 idle threads": ("crowd", "2000")}


def recorder(tool: str) -> Command:
    """Both sample user mode alone, as an unprivileged user must."""
    if tool == OURS:
        return ticktally_path(), "record", "-q", "--off-cpu", "-e", "cpu-clock:u", "-o", OURS, "--"
    return (os.environ.get("PERF", PERF), "record", "-q", "--no-bpf-event", "-B", "-N", "-F", "999",
            "-e", "cpu-clock:u", "--switch-events", "--call-graph", "dwarf", "-o", PERF, "--")


def record(session: Session, tool: str, arguments: tuple[str, ...], milliseconds: int) -> Outcome:
    session.test_program("waiter")
    duration = str(100 if session.quick else milliseconds)
    return session.run(*recorder(tool), "./waiter", arguments[0], duration, *arguments[1:])


def worst_error(session: Session, arguments: tuple[str, ...]) -> float:
    truth = dict(map(str.split, record(session, OURS, arguments, 3000).stdout.splitlines()))
    del truth["nanoseconds"]
    folded = session.run(ticktally_path(), "export", OURS, "--format", "folded").stdout
    stacks = [(text.split(";"), int(weight)) for text, weight in (
        line.rsplit(" ", 1) for line in folded.splitlines() if line.startswith("waiter;"))]
    total = sum(weight for _, weight in stacks)
    return 100 * max(
        abs(sum(weight for frames, weight in stacks if name in frames) / total - float(share))
        for name, share in truth.items())


def shares(session: Session) -> Table:
    return Table("The worst error in a function's share of wall time, points", 1, [
        Row(name, {OURS: worst_error(session, arguments)}, Target("at most", 5))
        for name, arguments in WAITS.items()])


@functools.cache
def costs(session: Session, load: str, tool: str) -> dict[str, float]:
    seconds = median(record(session, tool, LOADS[load], 1000).own_cpu for _ in range(3))
    return {"cpu": 1000 * seconds, "size": (session.directory / tool).stat().st_size / 1024}


def cost_table(session: Session, title: str, key: str, bound: float) -> Table:
    return Table(title, 0, [
        Row(load, {tool: costs(session, load, tool)[key] for tool in (OURS, PERF)},
            Target("at most", bound, PERF)) for load in LOADS])


def cpu(session: Session) -> Table:
    return cost_table(session, "The recorder's CPU time for 1 s of waiting, ms", "cpu", 1)


def size(session: Session) -> Table:
    return cost_table(session, "The file for 1 s of waiting, KiB", "size", 1 / 10)


MEASURES = {"shares": shares, "wait-cpu": cpu, "wait-size": size}
