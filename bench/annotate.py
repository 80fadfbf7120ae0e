"""The `annotate` suite: one function's lines and instructions, beside perf annotate."""

import json

from .cost import times
from .process import Command
from .session import Job, Session, ticktally_path
from .table import OURS, Row, Table, Target


def recorders(name: str) -> list[Command]:
    flags = ["-e", "cpu-clock:u", "-F", "4000", "-o"]
    return [[ticktally_path(), "record", "-q", *flags, f"{name}.tally", "--"],
            ["perf", "record", "-N", *flags, f"{name}.data", "--"]]


def hottest_symbol(session: Session, path: str, module: str) -> dict[str, str]:
    """Of those that have a name, since perf annotates no others."""
    report = session.run(ticktally_path(), "report", path, "--module", module, "--by", "symbol",
                         "--json")
    rows: list[dict[str, str]] = json.loads(report.stdout)["symbols"]
    return next(row for row in rows if "+0x" not in row["name"])


def annotate(session: Session) -> Table:
    session.test_program("hot_line")
    for recorder in recorders("hot_line"):
        session.run(*recorder, "./hot_line", "200000000")
    for recorder in recorders("cc1plus"):
        session.run_job(recorder, Job(("cc1plus",)))
    table = Table("Annotating the hottest function, ms", 1)
    for module in ("hot_line", "cc1plus"):
        row = hottest_symbol(session, f"{module}.data", module)
        symbol = row.get("system_name") or row["name"]
        perf: Command = ["perf", "annotate", "-i", f"{module}.data", "--stdio", "--no-demangle",
                         symbol]
        for suffix, label in (("tally", "each its own recording"), ("data", "both perf.data")):
            ours: Command = [ticktally_path(), "annotate", "--all", f"{symbol}@{module}",
                             f"{module}.{suffix}"]
            table.rows.append(Row(f"{module}, {label}", times(session, {OURS: ours, "perf": perf}),
                                  Target("at most", 0.2, "perf")))
    return table


MEASURES = {"annotate": annotate}
