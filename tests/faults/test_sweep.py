"""When an allocation or a system call fails, a command says so or still gives the right result."""

import errno
import gzip
import json
import re
import shutil
from pathlib import Path

from support.fixtures import C_FLAGS, require
from sweep import Scenario, Sweep, failing, totals

EARLIER = b"an earlier recording"
WORK = r"^server;.*serve;shop::work[^;]*;inlined"


def tearDownModule():
    print(", ".join(f"{count} {what}" for what, count in sorted(totals.items())))
    if totals["faults that missed their site"] > totals["sites failed"] + 3:
        raise AssertionError("the layer does not fail the calls that it is told to")


class Writes(Scenario):
    """Its result is the file "out", which must not be left half written."""

    outputs = "out"

    def result(self, run):
        content = (run.folder / "out").read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content

    def check(self, run):
        if run.status and (run.folder / "out").exists():
            yield "it left a part of its output"


class Records(Scenario):
    """Its result is which of the patterns in `stacks` its recordings show."""

    failure_codes = (125, 126)
    earlier = {"profile.tally": EARLIER}
    outputs = r"ran|profile.*\.tally|profile\.tally\.old|profile.*\.part"
    stacks = (WORK, "start_thread;serve;shop")
    filters = ()

    def read(self, run):
        return [self.case.ticktally("export", "--format", "folded", *self.filters, path,
                                    status=None)
                for path in sorted(run.folder.glob("*.tally")) if path.read_bytes() != EARLIER]

    def result(self, run):
        exports = self.read(run)
        run.stderr += "".join(export.stderr for export in exports)
        text = "".join(export.stdout for export in exports)
        return {pattern for pattern in self.stacks if re.search(pattern, text, re.M)}

    def check(self, run):
        contents = {path: path.read_bytes() for path in run.folder.glob("profile*")}
        if EARLIER not in contents.values():
            yield "the earlier recording is lost"
        if run.status == 0 and "../workload" in self.arguments:
            if not (run.folder / "ran").exists():
                yield "the command did not run to its end"
        if run.status == 0 and any(path.suffix == ".part" for path in contents):
            yield "it left a file unfinished"
        for path, content in contents.items() if run.status else ():
            if content != EARLIER and self.case.ticktally("info", path, status=None).returncode:
                yield f"{path.name}, of {len(content)} bytes, does not open"


class Attaches(Records):
    def check(self, run):
        yield from super().check(run)
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            if not re.search(r"State:\t[RSD].*TracerPid:\t0\n", (thread / "status").read_text(),
                             re.S):
                yield "the process was left stopped, traced or dead"


class Counts(Scenario):
    """Its result is which events of `least` reached that count."""

    failure_codes = (125, 126)
    outputs = "ran|counts"
    least = {"page-faults": 1000, "task-clock": 8, "context-switches": 1}

    def result(self, run):
        rows = [line.split(",") for line in (run.folder / "counts").read_text().splitlines()]
        rows = [row for row in rows if len(row) > 3]
        run.stderr += "".join(f"{row[2]} is {row[0]}\n" for row in rows if row[0].startswith("<"))
        return {row[2] for row in rows if re.fullmatch(r"[\d.]+", row[0])
                and float(row[0]) >= self.least.get(row[2], 0)}


class Compares(Scenario):
    outputs = "ran"

    def result(self, run):
        """The shape of its JSON."""
        return re.sub(rb'(?<!")-?\b\d[\d.e+-]*|null|true|false|(?<="verdict":)"[^"]*"', b"",
                      json.dumps(json.loads(run.stdout), separators=(",\n", ":")).encode())


class Uses(Scenario):
    program = "library-failing"


class Faults(Sweep):
    def setUp(self):
        super().setUp()
        self.program(Path(__file__).with_name("workload.c"), base_flags=(*C_FLAGS, "-gz"))

    def recording(self, name="a.tally"):
        """Commands run in a folder below, so they read it as ../NAME."""
        self.record("./workload", flags=("-q", "-F", "4000", "-o", name))
        return f"../{name}"

    def recorder(self, *arguments, kind=Records, **attributes):
        return kind("record", "-q", "-F", "2000", *arguments, case=self, **attributes)

    def endless(self):
        process = self.start("./workload", "endless")
        process.stdout.readline()
        return process.pid

    def without_perf(self):
        return (self.program("deny_perf.c"), errno.EPERM)

    def test_annotate(self):
        self.sweep(Scenario("annotate", "shop::work", self.recording()))

    def test_compare(self):
        self.sweep(Compares("compare", "-r", "3", "--warmup", "0", "--json", "true", "true | true"))

    def test_cpu(self):
        self.sweep(Scenario("cpu"))

    def test_diff(self):
        old, new = self.recording(), self.recording("b.tally")
        for form in ("text", "json", "markdown", "html"):
            with self.subTest(form):
                self.sweep(Writes("diff", "--format", form, "-o", "out", old, new))

    def test_doctor(self):
        self.sweep(Scenario("doctor"))

    def test_export(self):
        recording = self.recording()
        for form in ("html", "folded", "pprof", "firefox", "callgrind", "script", "tally"):
            with self.subTest(form):
                self.sweep(Writes("export", "--format", form, "-o", "out", recording))

    def test_info(self):
        self.sweep(Scenario("info", "--modules", self.recording()))

    def test_library_counters(self):
        self.require_perf()
        self.sweep(Uses("count"))

    def test_library_overflow(self):
        self.require_perf()
        self.sweep(Uses("overflow"))

    def test_library_profiler_and_labels(self):
        self.require_perf()
        self.sweep(Records("profile", case=self, program="library-failing", failure_codes=(2,),
                           stacks=("main;profile;.*work",),
                           filters=("--label", "kind=red", "--region", "inner")))

    def test_library_regions(self):
        self.require_perf()
        self.sweep(Uses("regions", keeps_descriptors=True))

    def test_list(self):
        self.sweep(Scenario("list", "--all", "faults"))

    def test_merge(self):
        self.sweep(Records("merge", "-o", "profile.tally", self.recording(),
                           self.recording("b.tally"), case=self, failure_codes=(2,)))

    def test_perf_data(self):
        require("perf")
        record = ("perf", "record", "--no-buildid-cache", "--no-bpf-event", "--user-callchains",
                  "-e", "cpu-clock:u", "-F", "2000")
        self.require_tool_works(*record, "-z", "--call-graph", "dwarf,2048", "-o", "perf.data",
                                "./workload")
        self.sweep(Scenario("export", "--format", "script", "../perf.data"))
        piped = self.execute(*record, "-g", "-o", "-", "./workload", text=False).stdout
        self.sweep(Scenario("export", "--format", "script", "-", input=piped))

    def test_record_attached(self):
        self.require_perf()
        pid = self.endless()
        self.sweep(self.recorder("-p", pid, "-d", "0.1", kind=Attaches, pid=pid))

    def test_record_by_ptrace(self):
        self.sweep(self.recorder("../workload", prefix=self.without_perf()))

    def test_record_launched(self):
        self.require_perf()
        self.sweep(self.recorder("../workload"))

    def test_record_off_cpu(self):
        self.require_perf()
        self.sweep(self.recorder("--off-cpu", "../workload", stacks=(WORK, "serve;nap")))

    def test_record_rotating(self):
        self.require_perf()
        self.sweep(self.recorder("--rotate", "1", "--keep", "2", "sh", "-c",
                                 "sleep 1.05; ../workload"))

    def test_report(self):
        recording = self.recording()
        for view in ((), ("--tree", "-f", "serve"), ("--callers", "--json"),
                     ("--by", "line", "-t", "server", "--time", "1ms-")):
            with self.subTest(view):
                self.sweep(Scenario("report", *view, recording))

    def test_stat(self):
        self.sweep(Counts("stat", "-x,", "-o", "counts", "../workload"))
        self.sweep(Counts("stat", "-x,", "-o", "counts", "-r", "2", "../workload",
                          prefix=self.without_perf()))

    def test_stat_attached(self):
        self.sweep(Counts("stat", "-x,", "-o", "counts", "-p", self.endless(), "--timeout", "100",
                          least={"task-clock": 1, "context-switches": 1}))

    def test_stat_regions(self):
        marks = shutil.copy(failing("library-failing"), self.dir)
        self.sweep(Counts("stat", "-x,", "-o", "counts", "--regions", "env", "-u", "FAULT_LOG",
                          marks, "mark", least={}))
