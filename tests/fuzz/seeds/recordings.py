"""Recordings, made up and real. Their programs are static, so that naming them is quick."""

import os
import platform
import shutil
import subprocess

from support import made_up
from support.fixtures import BUILD, compiled
from support.made_up import KERNEL, MS, TOO_DEEP, Frame, Sample, Thread, samples
from support.perf_data import (BRANCHES, CALLCHAIN, IDENTIFIER, PID, RAW, READ, TID, TIME, USUAL,
                               PerfData)

TICKTALLY = os.environ.get("TICKTALLY", BUILD / "ticktally")
WEIGHT, DATA_SOURCE = 1 << 14, 1 << 15
FIELDS = ("\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
          "\tfield:int depth;\toffset:4;\tsize:4;\tsigned:1;\n"
          "\tfield:char place[4];\toffset:8;\tsize:4;\tsigned:1;\n"
          "\tfield:__data_loc char[] note;\toffset:12;\tsize:4;\tsigned:1;\n")


def run(workshop, *command, check=True, **options):
    environment = {"PATH": os.environ["PATH"], "HOME": str(workshop), "DEBUGINFOD_URLS": ""}
    return subprocess.run(command, cwd=workshop, env=environment, check=check, timeout=120,
                          stdout=subprocess.PIPE, **options)


def static(source):
    return compiled(source, flags=("-static",))


def lives(data):
    child = data.pack("4IQ", PID + 1, PID, PID + 1, PID, 4)
    data.event().event(1, 2).name_events("first:u", "second")
    data.features |= {2: data.build_id("/far/one", b"\xab" * 20), 6: data.text("x86_64"),
                      7: data.pack("II", 2, 2), 11: data.pack("I", 1) + data.text("perf")}
    return [data.comm(1, "program"), data.mapping(2, "/far/one"), data.mapping(3, "//anon", 2),
            data.side_record(7, 4, child), data.sample(10), data.round_end(),
            data.side_record(1, 5, data.pack("iIQQQ", -1, 0, 1 << 63, 4096, 0)
                             + b"[kernel.kallsyms]_text\0", misc=1),
            data.sample(20, 5, event=1), data.side_record(2, 21, data.pack("QQ", 1, 40)),
            data.side_record(5, 22, data.pack("QQQ", 22, 1, 1)), data.side_record(4, 23, child),
            data.record(71, data.pack("Q", 8) + bytes(32)) + bytes(8), data.sample(30)]


def group(data):
    for config in (0, 1):
        data.event(0, config, fields=USUAL | READ, read_format=4 | 8)
    return [data.sample(time, rest=data.pack("5Q", 2, 10 * time, 1, 7, 2)) for time in (1, 2)]


def tracepoint(data):
    data.event(2, 77, fields=USUAL | RAW).tracepoint("sea", "dive", 77, FIELDS)
    return [data.sample(1, rest=data.pack("IHHi4sI4s", 20, 77, 0, -5, b"bay", 4 << 16 | 16, b"x"))]


def branches(data):
    data.event(fields=USUAL | CALLCHAIN | BRANCHES | WEIGHT | DATA_SOURCE)
    rest = data.pack("QqQQ", 3, -512, 0x1100, 0x1201) + data.pack("6Q", 1, 16, 32, 0x12c1, 9, 0x142)
    return [data.mapping(1, "/far/one"), data.sample(2, rest=rest)]


def amd_ibs(data):
    data.event(11, fields=IDENTIFIER | TID | TIME | RAW)
    data.features[16] = data.pack("II", 1, 11) + data.text("ibs_op")
    return [data.sample(1, rest=data.pack("II8Q", 68, 0x3ff, *[0x60003_00060083] * 8))]


def made_up_perf_data():
    for make in (lives, group, tracepoint, branches, amd_ibs):
        for order, name in (("<", make.__name__), (">", make.__name__ + "-swapped")):
            data = PerfData(order)
            records = make(data)
            yield name, data.file(records)
            yield name + "-pipe", data.pipe(records)
    for kind in (81, 83):  # Their blocks are stored, so a change to one reaches its records.
        data = PerfData()
        yield f"compressed-{kind}", data.file(data.compressed(lives(data)[:-2], kind, 200))


def perf_data(workshop):
    yield from made_up_perf_data()
    if shutil.which("perf"):
        done = run(workshop, "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u",
                   "-F", "60", "--call-graph", "dwarf,512", "-d", "--sample-cpu", "-o", "perf.data",
                   static("inlines.c"), check=False, stderr=subprocess.DEVNULL)
        if not done.returncode:
            yield "real", (workshop / "perf.data").read_bytes()


def made_up_tally(workshop):
    inlined = Frame("/lib/a.so", (("outer", "a.c", 3), ("inner<int>", "a.h", 9)))
    rows = [*samples(3, "main a b a b"), *samples(1, "cut", quality=TOO_DEEP, time=5 * MS),
            Sample(("main", inlined), thread=Thread("other", 7, "child", 7), cpu=3, event=1),
            Sample(("main", Frame("[kernel]", (("read", "", 0),), KERNEL)), kernel=True)]
    words = made_up.describe(rows, events=(("cpu-clock", "ns", MS), ("faults", "", 1)), host="h",
                             rank=2, warnings=("take care",), lost=1, user_time=9 * MS)
    run(workshop, BUILD / "tests" / "report" / "make_profile", "made.tally",
        input=b"".join(str(word).encode() + b"\0" for word in words))
    return (workshop / "made.tally").read_bytes()


def tally(workshop):
    yield "made-up", made_up_tally(workshop)
    for name, content in made_up_perf_data():
        if name in ("lives", "tracepoint", "branches"):  # For their values and rate changes.
            yield name, run(workshop, TICKTALLY, "export", "-", "--format", "tally", "-o", "-",
                            input=content, stderr=subprocess.DEVNULL).stdout
    for source in ["inlines.c"] + ["moving_jit.c"] * (platform.machine() == "x86_64"):
        run(workshop, TICKTALLY, "record", "-q", "-F", "100", "-e", "cpu-clock:u", static(source))
        whole = (workshop / "profile.tally").read_bytes()
        yield source, whole
        yield source + "-unnamed", whole[:names_at(whole)]


def names_at(recording):
    """Where the first chunk of functions starts."""
    at = 16
    while recording[at + 8] != 14:
        at += 20 + int.from_bytes(recording[at + 12:at + 16], "little")
    return at
