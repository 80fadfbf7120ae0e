"""The `self` suite: what an overflow callback costs."""

from statistics import median

from .count import build_probe
from .session import Session
from .table import OURS, Row, Table, Target

PAPI, SIGNAL = "PAPI_overflow", "directed signal"


def callback(session: Session) -> Table:
    build_probe(session, "overflow_probe")
    rounds = "3" if session.quick else "41"
    turns = [{way: median(map(float, session.run("./overflow_probe", way, rounds).stdout.split()))
              for way in (OURS, SIGNAL, PAPI)} for _ in range(1 if session.quick else 5)]
    costs = {way: median(turn[way] for turn in turns) for way in turns[0]}
    return Table("One overflow callback, ns", 0,
                 [Row("page-faults, period 1", costs, Target("at most", 1 / 3, PAPI))])


MEASURES = {"callback": callback}
