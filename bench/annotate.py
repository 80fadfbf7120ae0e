"""The `annotate` suite: one function's lines and instructions, beside perf annotate."""

import json

from .perf_data import times
from .process import ROOT, Command
from .session import Job, Session, ticktally_path
from .table import OURS, Row, Table, Target


def perf_record(output: str) -> Command:
    return ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "4000", "-o", output, "--"]


def hottest_symbol(session: Session, path: str, module: str) -> dict[str, str]:
    """Of those that have a name, since perf annotates no others."""
    report = session.run(ticktally_path(), "report", path, "--module", module, "--by", "symbol",
                         "--json")
    rows: list[dict[str, str]] = json.loads(report.stdout)["symbols"]
    return next(row for row in rows if "+0x" not in row["name"])


def annotate(session: Session) -> Table:
    session.run("gcc", "-O2", "-g", ROOT / "tests/programs/hot_line.c", "-o", "hot_line")
    session.run(*perf_record("hot_line.data"), "./hot_line", "200000000")
    session.run_job(perf_record("cc1plus.data"), Job(("cc1plus",)))
    table = Table("Annotating the hottest function of one perf.data, ms", 1)
    for module in ("hot_line", "cc1plus"):
        path = f"{module}.data"
        row = hottest_symbol(session, path, module)
        symbol = row.get("system_name") or row["name"]
        figures = times(session, {
            OURS: [ticktally_path(), "annotate", "--all", f"{symbol}@{module}", path],
            "perf": ["perf", "annotate", "-i", path, "--stdio", "--no-demangle", symbol]})
        table.rows.append(Row(f"{module}: {row['name']}", figures, Target("at most", 0.2, "perf")))
    return table


MEASURES = {"annotate": annotate}
