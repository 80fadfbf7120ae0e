"""The `regions` suite: what a pair of region calls costs."""

from .probes import build_probe, median_costs
from .session import Session
from .table import OURS, Row, Table, Target

PAPI = "PAPI"


def pair_costs(session: Session, events: str) -> dict[str, float]:
    build_probe(session, "region_probe")
    theirs = ",".join(f"perf::{event.upper()}" for event in events.split(","))
    outcome = session.run("env", f"PAPI_EVENTS={theirs}", "./region_probe",
                          "3" if session.quick else "101", events)
    return median_costs(outcome.stdout)


def pair(session: Session) -> Table:
    table = Table("One region's begin and end, ns", 1)
    for events in ("context-switches", "context-switches,task-clock"):
        costs = pair_costs(session, events)
        idle = costs.pop("idle")
        table.rows.append(Row(f"time,{events}", costs, Target("at most", 1 / 10, PAPI)))
    table.rows.append(Row("nothing listens", {OURS: idle}, Target("under", 10)))
    return table


MEASURES = {"pair": pair}
