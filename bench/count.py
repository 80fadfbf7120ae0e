"""The `count` suite: what reading counters and `stat` cost, and how often `compare` is wrong."""

import json
import os
from statistics import median

from .probes import build_probe
from .process import Failure
from .session import Session, ticktally_path
from .table import OURS, Row, Table, Target

PAPI, SINGLE_READ, GROUP_READ = "PAPI_read", "read()", "group read()"
FAST_SET = "context-switches,task-clock"
OTHER_SETS = (
    "task-clock",
    "page-faults",
    "cpu-migrations",
    "cpu-clock,page-faults",
    "page-faults,context-switches,cpu-migrations,minor-faults",
    "task-clock,context-switches,cpu-migrations,page-faults",
    "alignment-faults",
    "alignment-faults,emulation-faults",
    "alignment-faults,page-faults,task-clock",
    "cycles,instructions",
)
# The probe's word for each user, and the table's.
USERS = {"same": "root", "nobody": "unprivileged"} if os.geteuid() == 0 else {
    "same": "unprivileged"}


def read_costs(session: Session, user: str, events: str, *peers: str) -> dict[str, float]:
    """Empty where nothing can count the events."""
    build_probe(session, "read_probe")
    outcome = session.run("./read_probe", user, "3" if session.quick else "101", events, OURS,
                          *peers)
    costs = {name: float(cost)
             for name, cost in (line.split("\t") for line in outcome.stdout.splitlines())}
    if OURS not in costs and (costs or events == FAST_SET):
        raise Failure(f"ticktally cannot count {events}: {outcome.stderr}")
    return costs


def read(session: Session) -> Table:
    table = Table(f"One read of {FAST_SET} on the calling thread, ns", 1)
    for user, label in USERS.items():
        costs = read_costs(session, user, FAST_SET, PAPI, SINGLE_READ)
        table.rows += [Row(label, costs, Target("at most", 1 / 10, PAPI)),
                       Row(label, costs, Target("at most", 1 / 8, SINGLE_READ))]
    return table


def sets(session: Session) -> Table:
    return Table("One read of other sets on the calling thread, ns", 1, [
        Row(f"{events} ({label})", costs, Target("at most", 1.05, GROUP_READ))
        for events in OTHER_SETS for user, label in USERS.items()
        if (costs := read_costs(session, user, events, GROUP_READ))])


def stat(session: Session) -> Table:
    tools = {OURS: str(ticktally_path()), "perf": "perf"}
    turns = [{name: session.run(tool, "stat", "--", "true").wall for name, tool in tools.items()}
             for _ in range(3 if session.quick else 201)]
    figures = {name: 1000 * median(turn[name] for turn in turns) for name in tools}
    return Table("Wall time to count a program that does nothing, ms", 2,
                 [Row("true", figures, Target("at most", 0.5, "perf"))])


def claims(session: Session) -> Table:
    (session.directory / "numbers").write_text("".join(f"{n * n}\n" for n in range(20_000)))
    command = "gzip -c numbers"
    comparisons = 3 if session.quick else 100
    claimed = []
    for _ in range(comparisons):
        outcome = session.run(ticktally_path(), "compare", "--json", "--duration", "1", command,
                              command)
        metrics = json.loads(outcome.stdout)["comparisons"][0]["metrics"]
        claimed.append({metric["name"] for metric in metrics if metric["significant"]})
    counts = {"in wall time": sum("wall-time" in names for names in claimed),
              "in any metric": sum(map(bool, claimed))}
    return Table(f"Claims of a difference between a command and itself, % of {comparisons}", 0,
                 [Row(label, {OURS: 100 * count / comparisons}, Target("at most", 5))
                  for label, count in counts.items()])


MEASURES = {measure.__name__: measure for measure in (read, sets, stat, claims)}
