"""The `merge` suite: how time and memory grow with the number of recordings."""

import functools
import shutil

from .cost import Cost, cost
from .session import Job, Session, ticktally_path
from .table import OURS, Row, Table, Target

FEW, MANY = 100, 1000
DISTINCT = 10
PEER = f"{FEW} files"


@functools.cache
def costs(session: Session) -> dict[int, tuple[Cost, Cost]]:
    """Of merging, and of `report --by rank` on the result, by the number of files."""
    workload = Job(session.workloads[-1:])
    runs = 2 if session.quick else DISTINCT
    for rank in range(runs):
        session.run_job(["env", f"PMI_RANK={rank}", ticktally_path(), "record", "-q", "-d", "1",
                         "-o", "run.%r.tally", "--"], workload)
    names = [f"copy.{number}.tally" for number in range(MANY)]
    for number, name in enumerate(names):
        shutil.copy(session.directory / f"run.{number % runs}.tally", session.directory / name)
    ours = ticktally_path()
    return {count: (cost(session, ours, "merge", "-o", f"{count}.tally", *names[:count]),
                    cost(session, ours, "report", "--by", "rank", f"{count}.tally"))
            for count in (FEW, MANY)}


def time(session: Session) -> Table:
    few, many = costs(session)[FEW], costs(session)[MANY]
    return Table(f"Time for each of {MANY:,} recordings, ms", 3, [
        Row(label, {OURS: many[at].milliseconds / MANY, PEER: few[at].milliseconds / FEW},
            Target("at most", 1.25, PEER))
        for at, label in enumerate(["merge", "report --by rank"])])


def memory(session: Session) -> Table:
    figures = {OURS: costs(session)[MANY][0].megabytes, PEER: costs(session)[FEW][0].megabytes}
    return Table(f"Peak memory for {MANY:,} recordings with the same distinct stacks, MB", 1,
                 [Row("merge", figures, Target("at most", 1.25, PEER))])


MEASURES = {"merge-time": time, "merge-memory": memory}
