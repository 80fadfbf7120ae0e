"""The `running` suite: record -p and record -a, beside perf."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from .process import CPUS, MEGABYTE, PERF_RECORD, Command
from .session import WORKLOADS, Session, ticktally_path
from .table import OURS, Row, Table, Target

PERF = [*PERF_RECORD, "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-o", "perf.data"]


def recorders() -> dict[str, Command]:
    return {OURS: [ticktally_path(), "record", "-q", "-o", "profile.tally"], "perf": PERF}


@contextmanager
def running(session: Session, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, cwd=session.directory, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def crowd(session: Session) -> Path:
    return session.test_program("crowd", "-D_GNU_SOURCE")


def attach(session: Session) -> Table:
    """The wall time of recording for as long as `true` runs."""
    def row(label: str, *target: str) -> Row:
        times: dict[str, list[float]] = {}
        for _ in range(1 if session.quick else 7):
            for name, recorder in recorders().items():
                outcome = session.run(*recorder, *target, "--", "true")
                times.setdefault(name, []).append(outcome.wall)
        return Row(label, {name: 1000 * median(each) for name, each in times.items()},
                   Target("at most", 0.5, "perf"))

    rows = []
    for count in (1, 200, 2000):
        with running(session, crowd(session), "idle", str(count)) as process:
            assert process.stdout and process.stdout.readline()
            rows.append(row(f"-p, {count:,} threads", "-p", str(process.pid)))
    return Table("Attaching and leaving, ms", 1, [*rows, row("-a", "-a")])


def answer(session: Session) -> Table:
    """perf unwinds and names when it reports, so both steps count."""
    reports: dict[str, Command] = {
        OURS: [ticktally_path(), "report", "profile.tally"],
        "perf": ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline", "-g", "none"]}
    seconds = "0.5" if session.quick else "5"

    def cost(name: str, *target: str) -> float:
        recording = session.run(*recorders()[name], *target, "--", "sleep", seconds)
        return recording.own_cpu + session.run(*reports[name]).total_cpu

    session.run(WORKLOADS / "make", "prepare", "build")
    script = "my %h; $h{$_ % 9973} .= 'x' and %h = () for 1..1e12"
    with running(session, "perl", "-e", script) as perl:
        attached = {name: cost(name, "-p", str(perl.pid)) for name in reports}
    system = {}
    for name in reports:
        job: Command = [WORKLOADS / "make", "run", "build"]
        recording = session.run(*recorders()[name], "-a", "--", *job)
        system[name] = recording.own_cpu + session.run(*reports[name]).total_cpu
    target = Target("at most", 0.5, "perf")
    return Table("CPU time to record and report, s", 3,
                 [Row(f"-p, perl for {seconds} s", attached, target),
                  Row("-a, during a build", system, target)])


def status_megabytes(pid: int, field: str) -> float:
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index(f"{field}:") + 1]) * 1024 / MEGABYTE


def churn(session: Session) -> Table:
    """Ten minutes of the whole system, while every CPU starts short processes."""
    seconds = 10 if session.quick else 600
    loop = "while :; do /bin/true; ls / >/dev/null; echo x | cat >/dev/null; done"
    starter = ["timeout", str(seconds + 1), "sh", "-c", f"{f'({loop}) & ' * CPUS} wait"]
    sizes = []
    with subprocess.Popen(starter), running(session, *recorders()[OURS], "-a", "-d",
                                            str(seconds)) as recorder:
        for _ in range(10):
            time.sleep(0.099 * seconds)
            sizes.append(status_megabytes(recorder.pid, "VmRSS"))
        recorder.wait()
    info = json.loads(session.run(ticktally_path(), "info", "profile.tally", "--json").stdout)
    kept, lost = info["events"][0]["samples"], info["lost"]
    course = ", ".join(f"{size:.0f}" for size in sizes)
    return Table(f"{seconds} s of short processes, system-wide", 3, [
        Row(f"% lost, of {kept:,} samples", {OURS: 100 * lost / (kept + lost)},
            Target("under", 0.1)),
        Row(f"% more memory over the second half ({course} MB)",
            {OURS: 100 * (sizes[-1] / sizes[4] - 1)}, Target("under", 10))])


MEASURES = {measure.__name__: measure for measure in (attach, answer, churn)}
