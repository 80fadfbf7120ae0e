"""The `scale` suite's programs and recordings, at each size."""

import functools
import os
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

from .probes import library_flags
from .process import ROOT
from .session import Session, ticktally_path

RATE = 20_000
EVENTS = ("task-clock", "page-faults", "context-switches", "cpu-migrations")
CALLEES = 4


@dataclass(frozen=True)
class Size:
    name: str
    samples: int
    functions: int
    threads: int
    events: int
    many: int  # Of things that come in hundreds: tasks, libraries, regions.
    runs: int  # Of things that come in tens: runs, files, handles.
    seconds: float


SIZES = (Size("small", 300, 20, 1, 1, 2, 2, 0.04),
         Size("usual", 30_000, 1_000, 8, 4, 100, 10, 0.4),
         Size("large", 300_000, 10_000, 80, 40, 1_000, 100, 4))


def sizes(session: Session) -> tuple[Size, ...]:
    return SIZES[:1] * 3 if session.quick else SIZES


def event_list(size: Size) -> str:
    return ",".join(EVENTS[i % len(EVENTS)] for i in range(size.events))


def call_graph(functions: int) -> str:
    """C for `walk`, which takes one of three routes for each function, 8 to 23 calls deep.

    A route ends in a function's own loop, or one time in eight in `hot`, which has a line for
    every ten functions.
    """
    chance = random.Random(functions)
    lines = ["#include <stdint.h>", "typedef void step(uint64_t route, int depth);",
             *(f"static step step_{i};" for i in range(functions)),
             "static void hot(volatile uint64_t x) {", f"for (int i = 0; i < 200000 / {functions};"
             " i++) {", *(f"x = x * 3 + {i};" for i in range(functions // 10)), "}}"]
    for i in range(functions):
        lines += [f"static void step_{i}(uint64_t route, int depth) {{",
                  "if (!depth && route % 8 == 0) hot(route);",
                  "else if (!depth) for (volatile int i = 0; i < 20000; i++) continue;",
                  *(f"else if (route % {CALLEES} == {turn}) "
                    f"step_{chance.randrange(functions)}(route / {CALLEES}, depth - 1);"
                    for turn in range(CALLEES)), "}"]
    lines += ["void walk(uint64_t seed) {",
              f"uint64_t route = (seed * 0x9e3779b97f4a7c15 >> 32) % {3 * functions} + 1;",
              "route *= 0xd6e8feb86659fd93;", "step_0(route >> 8, 8 + (route >> 60));", "}"]
    return "\n".join(lines) + "\n"


@functools.cache
def folder(session: Session) -> Path:
    path = Path(os.environ.get("SCALE_INPUTS", session.directory / "inputs")).resolve()
    path.mkdir(parents=True, exist_ok=True)
    return path


def program(session: Session, size: Size) -> Path:
    path = folder(session) / size.name
    if not path.exists():
        source = path.with_suffix(".c")
        source.write_text(call_graph(size.functions))
        # Unoptimised, it compiles quickly, and has the frame pointers that perf needs.
        session.run("gcc", "-g", "-pthread", ROOT / "bench/sprawl.c", source, "-o", path,
                    *library_flags())
    return path


def recording(session: Session, size: Size, suffix: str) -> Path:
    """ticktally's for ".tally", and perf's for ".data"."""
    path = program(session, size).with_suffix(suffix)
    if not path.exists():
        recorder = ([str(ticktally_path()), "record"] if suffix == ".tally" else
                    ["perf", "record", "--no-bpf-event", "-N", "-g", "-m", "2048"])
        session.run(*recorder, "-e", "cpu-clock", "-F", str(RATE), "-o", "fresh", "--",
                    program(session, size), "threads", str(size.threads),
                    str(1000 * size.samples // RATE // size.threads))
        shutil.move(session.directory / "fresh", path)
    return path


def make_libraries(session: Session, count: int) -> None:
    """Each has a build ID of its own, so that no tool takes two for one."""
    mark = bytes(range(0xa0, 0xb4))
    session.run("gcc", "-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{mark.hex()}", "-o", "walk.so",
                program(session, SIZES[0]).with_suffix(".c"))
    image = (session.directory / "walk.so").read_bytes()
    (session.directory / "libraries").mkdir()
    for i in range(count):
        (session.directory / f"libraries/{i}-worker.so").write_bytes(
            image.replace(mark, random.Random(i).randbytes(len(mark))))
