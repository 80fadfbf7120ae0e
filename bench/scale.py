"""The `scale` suite: every command and library call at three sizes, beside its peer."""

import contextlib
import functools
import os
import pty
import select
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import Optional

from .cost import Cost, cost, repeat, run_for_memory
from .growth import GrowthRow, GrowthTable
from .perf_data import FORMATS
from .probes import build_probe, median_costs
from .process import PERF_RECORD, Failure
from .running import crowd, running, status_megabytes
from .scale_inputs import Size, event_list, make_libraries, program, recording, sizes
from .session import Session, ticktally_path

# A label, our arguments, and the peer's command if there is one. The {fields} are those of Fields.
Case = tuple[str, str, str]
Meter = Callable[[Session, tuple[str, ...]], Cost]
SECONDS = 0.3
SCREEN_PATIENCE = 10  # Seconds with no output; perf may wait for a key instead.

PERF_DWARF = f"{shlex.join(PERF_RECORD)} -e cpu-clock --call-graph dwarf -o out.data"
RECORDS = [(label, f"record -o out.tally {rest}", f"{PERF_DWARF} {rest}") for label, rest in [
    ("duration", "-F 4000 -- {program} threads 1 {milliseconds}"),
    ("threads", "-F 999 -- {small} threads {many} 2"),
    ("processes", "-F 999 -- {small} processes {many} 1"),
    ("libraries", "-F 999 -- {small} libraries {many} 2"),
    ("-p, threads", "-F 999 -p {pid} -- true")]] + [
    ("-a, processes", "record -o out.tally -a -- {small} processes {many} 1", ""),
    ("--off-cpu, threads", "record -o out.tally --off-cpu -- {small} threads {many} 2", "")]

PERF_REPORT = "perf report -i {data} --stdio --no-inline"
PERF_FLAT = f"{PERF_REPORT} -g none"
PERF_SELF = f"{PERF_FLAT} --no-children"
PERF_SCRIPT = "perf script -i {data} --no-inline"
PERF_KEYS = {"symbol": "sym", "module": "dso", "thread": "pid", "process": "comm", "mode": "",
             "program": "comm", "line": "", "cpu": "", "host": "", "region": "", "label:worker": ""}
READS = [
    ("report", "report {tally}", PERF_FLAT),
    ("report, of perf.data", "report {data}", PERF_FLAT),
    ("report --json", "report {tally} --json", PERF_FLAT),
    ("report --tree", "report {tally} --tree", f"{PERF_REPORT} -g graph,1,caller"),
    ("report --tree --json", "report {tally} --tree --json", f"{PERF_REPORT} -g graph,1,caller"),
    ("report --callers", "report {tally} --callers", f"{PERF_REPORT} --no-children -g callee"),
    ("report --callers hot", "report {tally} --callers hot",
     f"{PERF_REPORT} --no-children -g callee -S hot"),
    *((f"report --by {key}", f"report {{tally}} --by {key}", sort and f"{PERF_SELF} --sort {sort}")
      for key, sort in PERF_KEYS.items()),
    ("report --function", "report {tally} -f step_1", f"{PERF_SELF} -x -p ^step_1$"),
    ("report --function, a glob", "report {tally} -f step_*1", ""),
    ("report --thread", "report {tally} -t 0-worker", f"{PERF_FLAT} --comms 0-worker"),
    ("report --module", "report {tally} -m {name}", f"{PERF_SELF} --dsos {{name}}"),
    ("report --time", "report {tally} --time 5ms-", ""),
    ("report --label", "report {tally} --label worker=0-worker", ""),
    ("info", "info {tally}", "perf report -i {data} --stats"),
    ("info, of perf.data", "info {data}", "perf report -i {data} --stats"),
    *((f"export {to}", f"export {{tally}} --format {to}", PERF_SCRIPT) for to in FORMATS),
    ("export tally", "export {tally} -t 0-worker -o out.tally", ""),
    ("export firefox, of perf.data", "export {data} --format firefox",
     "{samply} import {data} --save-only -o out.json"),
    ("diff", "diff {tally} {tally}", "perf diff {data} {data}"),
    ("diff, as a page", "diff {tally} {tally} --format html", "perf diff {data} {data}"),
    ("merge, two files", "merge -o out.tally {tally} {data}", ""),
    ("annotate", "annotate --all hot {tally}", "perf annotate -i {data} --stdio hot")]

COUNTS = [(label, f"stat {rest}", f"perf stat {rest}") for label, rest in [
    ("stat, events", "-e {event_list} -- true"),
    ("stat -r, runs", "-r {runs} -- true"),
    ("stat -a, events", "-a -e {event_list} -- true"),
    ("stat -p, threads", "-p {pid} -- true"),
    ("stat, processes", "-- {small} processes {runs} 0")]] + [
    ("stat --regions, names", "stat --regions -- {small} threads {many} 0", ""),
    ("compare, runs", "compare -r {runs} true true", "hyperfine -N -w 1 -r {runs} true true"),
    ("list", "list", "perf list"), ("list --all", "list --all", "perf list"),
    ("doctor", "doctor", ""), ("cpu", "cpu", ""), ("help", "help", "perf --help")]
INTERVALS = "stat -I 10 --interval-count {runs} -a"

# The families of call_probe.c, what the size counts, and whether PAPI has the like.
CALLS = [("counters", "{events}", True), ("overflow", "{runs}", True),
         ("regions", "{many}", True), ("labels", "{many}", False), ("runs", "{events}", False),
         ("profiler", "{many}", False), ("statistics", "{samples}", False),
         ("text", "{many}", False), ("machine", "1", False), ("profile", "{tally}", False)]


class Fields(dict[str, object]):
    """Makes each input when a command first names it."""

    def __init__(self, session: Session, size: Size, cleanup: contextlib.ExitStack) -> None:
        super().__init__(vars(size), milliseconds=int(1000 * size.seconds),
                         event_list=event_list(size), samply=os.environ.get("SAMPLY", "samply"))
        self.session, self.size, self.cleanup = session, size, cleanup

    def __missing__(self, field: str) -> object:
        if field == "pid":
            process = self.cleanup.enter_context(
                running(self.session, crowd(self.session), "idle", str(self.size.many)))
            assert process.stdout and process.stdout.readline()
            return self.setdefault(field, process.pid)
        if field in ("tally", "data"):
            return recording(self.session, self.size, f".{field}")
        return program(self.session, {"program": self.size, "small": sizes(self.session)[0]}[field])

    def words(self, template: str) -> tuple[str, ...]:
        return tuple(word.format_map(self) for word in shlex.split(template))


def wall_time(session: Session, command: tuple[str, ...]) -> Cost:
    return cost(session, *command, seconds=SECONDS)


def own_cpu_time(session: Session, command: tuple[str, ...]) -> Cost:
    """For a command that waits for another."""
    megabytes = run_for_memory(session, command)[1]
    return Cost(1000 * median(run.own_cpu for run in repeat(session, command, SECONDS)), megabytes)


def first_screen(session: Session, command: tuple[str, ...]) -> Cost:
    """Until a function's name is on the terminal."""
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(session.directory), "TERM": "xterm",
                   "LINES": "50", "COLUMNS": "160"}
    began = time.perf_counter()
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs,
                          stderr=theirs, env=environment) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        try:
            while b"step_" not in shown:
                if not select.select([screen], [], [], SCREEN_PATIENCE)[0]:
                    raise TimeoutError
                shown += screen.read(65536)
            return Cost(1000 * (time.perf_counter() - began),
                        status_megabytes(process.pid, "VmHWM"))
        except OSError as error:
            raise Failure(f"{command[0]} showed no function: {shown[-500:]!r}") from error
        finally:
            process.kill()


def peer_cost(session: Session, meter: Meter, command: tuple[str, ...]) -> Optional[Cost]:
    try:
        return meter(session, command)
    except Failure as failure:
        print(f"A peer is not measured: {failure}", file=sys.stderr)
        return None


def measure(session: Session, meter: Meter, cases: Iterable[Case]) -> list[GrowthRow]:
    rows = []
    for label, ours, theirs in cases:
        with contextlib.ExitStack() as cleanup:
            inputs = [Fields(session, size, cleanup) for size in sizes(session)]
            costs = [meter(session, (str(ticktally_path()), *each.words(ours))) for each in inputs]
            peer = inputs[0].words(theirs)
            if peer and shutil.which(peer[0]):
                others = [peer_cost(session, meter, each.words(theirs)) for each in inputs]
                rows.append(GrowthRow(label, costs, os.path.basename(peer[0]), others))
            else:
                rows.append(GrowthRow(label, costs, f"{peer[0]} is missing" if peer else ""))
    return rows


def records(session: Session) -> GrowthTable:
    make_libraries(session, sizes(session)[-1].many)
    return GrowthTable("The recorder's CPU time", measure(session, own_cpu_time, RECORDS))


def reads(session: Session) -> GrowthTable:
    top = ("top, to the first screen", "top {tally}", "perf report -i {data} --no-inline --tui")
    return GrowthTable("Reading a recording", measure(session, wall_time, READS) +
                       measure(session, first_screen, [top]))


def counts(session: Session) -> GrowthTable:
    intervals = ("stat -I, intervals: CPU time", INTERVALS, f"perf {INTERVALS}")
    return GrowthTable("Counting, and the other commands", measure(session, wall_time, COUNTS) +
                       measure(session, own_cpu_time, [intervals]))


@functools.cache
def probe(session: Session, family: str, argument: str) -> dict[str, Cost]:
    """By call. The memory is that of the whole family."""
    # Labels cost nothing unless a recorder listens.
    listener = [str(ticktally_path()), "record", "-q", "--"] if family == "labels" else []
    outcome, megabytes = run_for_memory(
        session, ["env", "PAPI_EVENTS=perf::CONTEXT-SWITCHES", *listener, "./call_probe", family,
                  argument], keep_output=True)
    return {call: Cost(nanoseconds / 1e6, megabytes)
            for call, nanoseconds in median_costs(outcome.stdout).items()}


def calls(session: Session) -> GrowthTable:
    build_probe(session, "call_probe")
    table = GrowthTable("Library calls", microseconds=True)
    for family, template, has_peer in CALLS:
        arguments = [Fields(session, size, contextlib.ExitStack()).words(template)[0]
                     for size in sizes(session)]
        ours = [probe(session, family, argument) for argument in arguments]
        papi = [probe(session, f"papi-{family}", argument) for argument in arguments if has_peer]
        for call in ours[0]:
            theirs = [costs.get(call) for costs in papi] if papi and call in papi[0] else []
            table.rows.append(GrowthRow(f"{family}: {call}", [costs[call] for costs in ours],
                                        "PAPI" if theirs else "", theirs))
    return table


MEASURES = {f"scale-{each.__name__}": each for each in (records, reads, counts, calls)}
