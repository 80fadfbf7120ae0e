"""The `perf-data` suite: reading perf's recordings, beside perf and samply."""

import functools
import json
import math
import os
import shutil
from pathlib import Path

from .cost import cost, times
from .process import CPUS, Command
from .session import Job, Session, ticktally_path
from .table import OURS, Row, Table, Target

FORMATS = ("folded", "html", "pprof", "firefox", "callgrind", "script")
HIGH_RATE = 25_000


@functools.cache
def recordings(session: Session) -> dict[str, Path]:
    """By a label that gives the number of samples."""
    chosen = session.workloads[:1] if session.quick else session.workloads
    seconds = CPUS * sum(session.alone(name).recorder.total_cpu for name in chosen)
    rounds = 1 if session.quick else math.ceil(0.7e6 / HIGH_RATE / seconds)
    made = {}
    for kind, flags, job in [
            ("chains", ["-g", "-F", str(HIGH_RATE), "-m", "2048"], Job(chosen, rounds, CPUS)),
            ("small", ["-g", "-F", "999"], Job(chosen[-1:])),
            ("DWARF", ["--call-graph", "dwarf", "-F", "999"], Job(chosen))]:
        path = session.directory / f"{kind}.data"
        # With ASLR, perf 6.1 often cannot unwind through libc after an exec.
        session.run_job(["setarch", "-R", "perf", "record", "-N", "-e", "cpu-clock", *flags,
                         "-o", path, "--"], job)
        info = json.loads(session.run(ticktally_path(), "info", "--json", path).stdout)
        made[f"{kind}, {info['events'][0]['samples']:,} samples"] = path
    return made


def reporters(path: Path) -> dict[str, Command]:
    """perf takes minutes to list inlined calls, so it is spared that."""
    return {OURS: [ticktally_path(), "report", path],
            "perf": ["perf", "report", "-i", path, "--stdio", "--no-inline", "-g", "none"]}


def exporters(path: Path, to: str) -> dict[str, Command]:
    commands: dict[str, Command] = {OURS: [ticktally_path(), "export", path, "--format", to],
                                    "perf": ["perf", "script", "-i", path, "--no-inline"]}
    if samply := shutil.which(os.environ.get("SAMPLY", "samply")):
        commands["samply"] = [samply, "import", path, "--save-only", "-o", "s.json"]
    return commands


def report(session: Session) -> Table:
    floor = cost(session, ticktally_path(), "--version").milliseconds
    return Table(f"A flat report of perf.data, ms (to start and do nothing takes {floor:.1f})", 1, [
        Row(label, times(session, reporters(path)), Target("at most", 0.1, "perf"))
        for label, path in recordings(session).items()])


def export(session: Session) -> Table:
    table = Table("Exporting perf.data, beside perf script and samply import, ms", 1)
    for label, path in recordings(session).items():
        for to in FORMATS:
            figures = times(session, exporters(path, to))
            # Against whichever peer sets the harder target.
            harder = figures.get("samply", math.inf) / 5 < figures["perf"] / 10
            table.rows.append(Row(f"{label}: {to}", figures, Target("at most", 0.2, "samply")
                                  if harder else Target("at most", 0.1, "perf")))
    return table


def footprint(session: Session) -> Table:
    def row(label: str, variants: list[dict[str, Command]]) -> Row:
        figures = {name: max(cost(session, *commands[name]).megabytes for commands in variants)
                   for name in variants[0]}
        leaner = min((name for name in figures if name != OURS), key=lambda name: figures[name])
        return Row(label, figures, Target("at most", 0.5, leaner))

    floor = cost(session, ticktally_path(), "--version").megabytes
    table = Table(f"Peak memory on perf.data, MB (to start and do nothing takes {floor:.1f})", 1)
    for label, path in recordings(session).items():
        table.rows += [row(f"{label}: report", [reporters(path)]),
                       row(f"{label}: the largest export",
                           [exporters(path, to) for to in FORMATS])]
    return table


MEASURES = {"perf-report": report, "perf-export": export, "perf-memory": footprint}
