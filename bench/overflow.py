"""The `self` suite: what an overflow callback costs."""

from .probes import build_probe, median_costs
from .session import Session
from .table import Row, Table, Target


def callback(session: Session) -> Table:
    build_probe(session, "overflow_probe")
    costs = median_costs(session.run("./overflow_probe", "3" if session.quick else "101").stdout)
    return Table("One overflow callback, ns", 0,
                 [Row("page-faults, period 1", costs, Target("at most", 1 / 3, "PAPI_overflow"))])


MEASURES = {"callback": callback}
