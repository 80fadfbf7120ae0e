"""The `diff` suite: its speed beside perf diff, and how often its gate is wrong."""

import json
import sys
from pathlib import Path

from .cost import times
from .process import ROOT
from .session import Job, Session, ticktally_path
from .table import OURS, Row, Table, Target

PAIRS = 20
LIMIT = "5"


def record_pair(session: Session, recorder: list[str | Path], name: str,
                job: Job | None) -> list[Path]:
    """Without a job, a short Python program runs."""
    paths = [session.directory / f"{side}.{name}" for side in ("old", "new")]
    for path in paths:
        if job:
            session.run_job([*recorder, "-o", path, "--"], job)
        else:
            session.run(*recorder, "-o", path, "--", sys.executable, "-c",
                        "sorted(str(i * i) for i in range(1_500_000))")
    return paths


def speed(session: Session) -> Table:
    table = Table("Comparing two recordings, ms", 1)
    sizes = [("small", "999", None),
             ("large", "25000", Job(session.workloads[:1], 1, 1 if session.quick else 2))]
    for size, rate, job in sizes:
        theirs = record_pair(
            session, ["perf", "record", "-N", "-g", "-e", "cpu-clock", "-F", rate, "-m", "2048"],
            f"{size}.data", job)
        ours = record_pair(session, [ticktally_path(), "record", "-F", rate], f"{size}.tally", job)
        for kind, paths in ("perf.data", theirs), ("each tool's own files", ours):
            command: list[str | Path] = [ticktally_path(), "diff", *paths]
            samples = json.loads(session.run(*command, "--json").stdout)["new"]["samples"]
            figures = times(session, {OURS: command, "perf": ["perf", "diff", *theirs]})
            table.rows.append(Row(f"{size}, {samples:,} samples: {kind}",
                                  figures, Target("at most", 0.2, "perf")))
    return table


def gate(session: Session) -> Table:
    for name, percent in ("same", 100), ("slower", 130):
        session.run("gcc", "-O2", "-g", f"-DPARSE={percent}", "-o", name,
                    ROOT / "tests" / "programs" / "fixed_work.c")

    def recording(program: str, path: str) -> str:
        session.run(ticktally_path(), "record", "-F", "10000", "-o", path, "--",
                    f"./{program}", "1200")
        return path

    pairs = 2 if session.quick else PAIRS
    passed = first = 0
    for _ in range(pairs):
        old = recording("same", "old.tally")
        same, slower = (json.loads(session.run(
            "sh", "-c", '"$@" || [ $? = 1 ]', "sh", ticktally_path(), "diff", old, new, "--json",
            "--fail-above", LIMIT, "--function", "parse").stdout)
            for new in (recording("same", "same.tally"), recording("slower", "slower.tally")))
        passed += not same["gate"]["failed"]
        first += slower["rows"][0]["name"] == "parse"
    target = Target("at least", 95)
    return Table(f"The gate on {pairs} pairs of recordings, %", 0, [
        Row(f"One program passes --fail-above {LIMIT}", {OURS: 100 * passed / pairs}, target),
        Row("A function made 30% slower is first", {OURS: 100 * first / pairs}, target)])


MEASURES = {"diff-speed": speed, "diff-gate": gate}
