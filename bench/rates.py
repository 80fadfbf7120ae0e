"""The `rates` suite: sampling page faults at rates below the kernel's tick."""

import functools
import json
from dataclasses import dataclass
from statistics import median

from .process import PERF_RECORD
from .session import Session, ticktally_path
from .table import OURS, Row, Table, Target

SECONDS_AT_RATE = {1: 15, 10: 2, 100: 1}
RUNS = 3
EVENT = "page-faults:u"


@dataclass(frozen=True)
class Result:
    weight_share: float  # Of the true count.
    period_share: float  # The same for one period at the rate asked for.
    rate: float
    own_cpu: float


def record(session: Session, tool: str, rate: int) -> Result:
    """The program reports its own count, so that both tools are held to the same truth."""
    session.test_program("steady_faults")
    seconds = SECONDS_AT_RATE[rate] / (5 if session.quick else 1)
    options = ["-q", "-e", EVENT, "-F", str(rate), "-o", "rates", "--", "./steady_faults", "1",
               f"{seconds}:0"]
    if tool == OURS:
        outcome = session.run(ticktally_path(), "record", *options)
        event = json.loads(
            session.run(ticktally_path(), "info", "--json", "rates").stdout)["events"][0]
        samples, weight = event["samples"], event["weight"]
    else:
        outcome = session.run(*PERF_RECORD, "--call-graph", "dwarf", *options)
        periods = session.run("perf", "script", "-i", "rates", "-F", "period").stdout.split()
        samples, weight = len(periods), sum(map(int, periods))
    return Result(weight / int(outcome.stdout), 1 / (rate * seconds), samples / seconds,
                  outcome.own_cpu / seconds)


@functools.cache
def results(session: Session, rate: int) -> dict[str, list[Result]]:
    turns = range(1 if session.quick else RUNS)
    return {tool: [record(session, tool, rate) for _ in turns] for tool in (OURS, "perf")}


def weights(session: Session) -> Table:
    table = Table("Error in the sum of the weights, % of the true count, worst run", 1)
    for rate in SECONDS_AT_RATE:
        runs = results(session, rate)
        errors = {tool: max(100 * abs(run.weight_share - 1) for run in runs[tool]) for tool in runs}
        allowed = round(2 + 100 * runs[OURS][0].period_share, 1)
        table.rows.append(Row(f"{rate} Hz", errors, Target("at most", allowed)))
    return table


def achieved(session: Session) -> Table:
    return Table("Error in the rate, % of the target, worst run", 1, [
        Row(f"{rate} Hz", {tool: max(100 * abs(run.rate / rate - 1) for run in runs)
                           for tool, runs in results(session, rate).items()},
            Target("at most", 25))
        for rate in SECONDS_AT_RATE])


def governing(session: Session) -> Table:
    return Table("The recorder's CPU time, ms for each second of page faults", 1, [
        Row(f"{rate} Hz", {tool: 1000 * median(run.own_cpu for run in runs)
                           for tool, runs in results(session, rate).items()},
            Target("at most", 1, "perf"))
        for rate in SECONDS_AT_RATE])


MEASURES = {measure.__name__: measure for measure in (weights, achieved, governing)}
