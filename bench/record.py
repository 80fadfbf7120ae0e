"""The `record` suite: the quality of stacks, and what recording and reporting cost."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from .process import CPUS, MEGABYTE, ROOT
from .profilers import Aim, Profiler, profilers
from .session import Job, JobOutcome, Session
from .stacks import has_wrong_caller, letters, percent, reaches_first_frame
from .table import OURS, Row, Table, Target

DEFAULT_RATE = 999
HIGH_RATE = 10_000


def figures(session: Session, measure: Callable[[Profiler], float]) -> dict[str, float]:
    return {profiler.name: measure(profiler) for profiler in profilers(session)}


def medians(session: Session, label: str, target: Target, runs: int,
            measure: Callable[[Profiler, int], float]) -> Row:
    """The profilers take turns, so that a drift in the machine's speed touches all alike.
    A peer that the target does not name runs only once."""
    results: dict[str, list[float]] = {}
    for run in range(1 if session.quick else runs):
        for profiler in profilers(session):
            if run == 0 or profiler.name in (OURS, target.peer):
                results.setdefault(profiler.name, []).append(measure(profiler, run))
    return Row(label, {name: median(values) for name, values in results.items()}, target)


def by_workload(session: Session, target: Target,
                measure: Callable[[Profiler, str], float]) -> list[Row]:
    return [Row(name, figures(session, lambda profiler: measure(profiler, name)), target)
            for name in session.workloads]


def record(profiler: Profiler, aim: Aim, rate: int, job: Job) -> JobOutcome:
    for name in job.workloads:
        profiler.session.alone(name)
    return profiler.session.run_job(profiler.recorder(aim, rate), job)


@functools.cache
def whole_stacks(profiler: Profiler, workload: str) -> tuple[float, JobOutcome]:
    outcome = record(profiler, Aim.WHOLE_STACKS, DEFAULT_RATE, Job((workload,)))
    return percent(profiler.stacks(), reaches_first_frame), outcome


def stacks(session: Session) -> Table:
    return Table("Stacks that reach the thread's first frame, %", 2, by_workload(
        session, Target("at least", 99), lambda *run: whole_stacks(*run)[0]))


def callers(session: Session) -> Table:
    session.test_program("callers", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")

    def row(label: str, mode: str, milliseconds: int, turn: int, bound: float) -> Row:
        wrong, whole = {}, []
        for profiler in profilers(session):
            session.run(*profiler.recorder(Aim.WHOLE_STACKS, DEFAULT_RATE), "./callers", mode,
                        str(300 if session.quick else milliseconds), str(turn))
            known = [stack for stack in profiler.stacks() if letters(stack, "leaf_")]
            wrong[profiler.name] = percent(known, has_wrong_caller)
            # Cutting every stack is one way never to be wrong.
            whole.append(f"{profiler.name} {percent(known, reaches_first_frame):.0f}%")
        return Row(f"{label} (completed: {', '.join(whole)})", wrong, Target("at most", bound))

    return Table("Samples given a wrong caller, %", 3, [
        row("routes up to 200 KiB deep", "mixed", 3000, 3000, 0.1),
        row("twins, turns of 30 µs", "twins", 1000, 30, 1),
        row("twins, turns of 1.5 ms", "twins", 1000, 1500, 1),
        row("twins, turns of 100 ms", "twins", 1000, 100_000, 1)])


@dataclass(frozen=True)
class Expense:
    cpu: float
    file_megabytes: float
    peak_megabytes: float


@functools.cache
def cost(profiler: Profiler, workload: str) -> Expense:
    """One long recording serves three measures."""
    seconds = profiler.session.alone(workload).recorder.total_cpu
    rounds = 1 if profiler.session.quick else max(1, round(10 / seconds))
    outcome = record(profiler, Aim.LOW_COST, HIGH_RATE, Job((workload,), rounds))
    return Expense(outcome.recorder.own_cpu, profiler.file.stat().st_size / MEGABYTE,
                   outcome.recorder_peak_bytes / MEGABYTE)


def cpu(session: Session) -> Table:
    return Table("The recorder's own CPU time at 10 kHz, s", 3, by_workload(
        session, Target("at most", 0.5, "samply"), lambda *run: cost(*run).cpu))


def size(session: Session) -> Table:
    return Table("File size at 10 kHz, MB", 3, by_workload(
        session, Target("at most", 1, "samply"), lambda *run: cost(*run).file_megabytes))


def memory(session: Session) -> Table:
    return Table("The recorder's peak memory while sampling at 10 kHz, MB", 1, by_workload(
        session, Target("under", 64), lambda *run: cost(*run).peak_megabytes))


def lost(session: Session) -> Table:
    def measure(profiler: Profiler, workload: str) -> float:
        outcome = record(profiler, Aim.LOW_COST, HIGH_RATE, Job((workload,), copies=CPUS))
        kept, dropped = profiler.kept_and_lost(outcome.recorder)
        return 100 * dropped / (kept + dropped)

    return Table("Samples lost at 10 kHz with every CPU busy, %", 2,
                 by_workload(session, Target("under", 0.5), measure))


def slowdown(session: Session) -> Table:
    def row(workload: str) -> Row:
        def measure(profiler: Profiler, run: int) -> float:
            outcome = (record(profiler, Aim.WHOLE_STACKS, DEFAULT_RATE, Job((workload,))) if run
                       else whole_stacks(profiler, workload)[1])
            return outcome.program_wall / session.alone(workload).program_wall
        return medians(session, workload, Target("at most", 1, "perf"), 3, measure)

    return Table("The program's wall time at 999 Hz, relative to a run alone", 3,
                 [row(name) for name in session.workloads])


def stolen(session: Session) -> Table:
    session.run("gcc", "-O2", ROOT / "bench/stolen_probe.c", "-o", "stolen")

    def row(kibibytes: int) -> Row:
        def measure(profiler: Profiler, run: int) -> float:
            recorder = profiler.recorder(Aim.WHOLE_STACKS, DEFAULT_RATE)
            return float(session.run(*recorder, "./stolen", str(kibibytes), "0.5").stdout)
        return medians(session, f"{kibibytes} KiB of stack", Target("at most", 1, "perf"), 9,
                       measure)

    return Table("Time that interruptions take from a spinning program at 999 Hz, %", 2,
                 [row(4), row(48)])


def startup(session: Session) -> Table:
    def measure(profiler: Profiler, run: int) -> float:
        return 1000 * session.run(*profiler.recorder(Aim.LOW_COST, DEFAULT_RATE), "true").wall

    return Table("Wall time to record a program that does nothing, ms", 1,
                 [medians(session, "true", Target("at most", 0.1, "samply"), 15, measure)])


def latency(session: Session) -> Table:
    def measure(profiler: Profiler, workload: str) -> float:
        outcome = record(profiler, Aim.QUICK_REPORT, DEFAULT_RATE, Job((workload,)))
        finishing = outcome.recorder.ended - outcome.program_ended
        return finishing + profiler.report_seconds("--no-inline")

    return Table("From the program's exit to a report with names, s", 3,
                 by_workload(session, Target("at most", 0.5, "perf"), measure))


def report(session: Session) -> Table:
    rate = 25_000
    seconds = CPUS * sum(session.alone(name).recorder.total_cpu for name in session.workloads)
    job = Job(session.workloads[:1]) if session.quick else Job(
        session.workloads, math.ceil(0.7e6 / rate / seconds), CPUS)
    samples = {}
    for profiler in profilers(session):
        if profiler.name != "samply":  # It has no text report.
            outcome = record(profiler, Aim.MANY_SAMPLES, rate, job)
            samples[profiler] = profiler.kept_and_lost(outcome.recorder)[0]
    label = ", ".join(f"{each.name} {count:,} samples" for each, count in samples.items())
    scaled = {each.name: each.report_seconds() * 1e6 / count for each, count in samples.items()}
    return Table("Time to report, s for each million samples", 3,
                 [Row(label, scaled, Target("under", 0.1, "perf"))])


MEASURES = {measure.__name__: measure for measure in (
    stacks, callers, cpu, lost, slowdown, stolen, startup, latency, size, memory, report)}
