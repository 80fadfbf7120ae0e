"""Runs a command once for each fault, and judges what it did.

TICKTALLY_FAULT_SWEEP=all tries every fault at every site; otherwise a few are drawn. With
TICKTALLY_FAULT_CALLERS=N, a site counts once for each chain of N callers. TICKTALLY_FAULT_MATCH is
a pattern for the faults to try, as a failure describes them.
"""

import collections
import contextlib
import dataclasses
import errno
import functools
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

from sites import Sites
from support.case import PATIENCE, SANITIZER_STATUS, Case, reachable_copy
from support.fixtures import BUILD, require

MATCH = os.environ.get("TICKTALLY_FAULT_MATCH", "")
WHOLE = os.environ.get("TICKTALLY_FAULT_SWEEP") == "all" or bool(MATCH)
CALLERS = int(os.environ.get("TICKTALLY_FAULT_CALLERS", "0"))
DRAWN = 3  # For each command.
TRIES = 3
SYSTEM_CAUSES = "|".join(os.strerror(number) for number in (
    errno.ENOMEM, errno.EMFILE, errno.ENOSPC, errno.EIO, errno.EAGAIN))
TRUE_CAUSES = f"{SYSTEM_CAUSES}|out of memory|limit of .* open files|disk was full"
totals = collections.Counter()


@functools.cache
def failing(name):
    return reachable_copy(BUILD / "tests" / "faults" / name)


@functools.cache
def sites_of(program):
    require("addr2line")
    return Sites(program, CALLERS)


@dataclasses.dataclass
class Run:
    folder: Path
    status: int
    stdout: bytes
    stderr: str
    log: list
    result: object = None

    @property
    def remarks(self):
        """What it told the user, without the numbers that vary."""
        causes = re.findall(SYSTEM_CAUSES, " ".join(self.stdout.decode(errors="replace").split()))
        return {re.sub(r"[\d.,]+", "", line) for line in self.stderr.splitlines() + causes}

    def differs_silently_from(self, other):
        return self.status == 0 and self.result != other.result and self.remarks <= other.remarks


class Scenario:
    """A command whose result is its standard output. It runs in a folder of its own."""

    program = "ticktally-failing"
    failure_codes = (2,)
    prefix = ()
    earlier = {}  # Files that are there before it runs.
    outputs = ""  # A pattern for the files that it may leave.
    input = None
    keeps_descriptors = False  # By design, to its end. A fault must not add to them.

    def __init__(self, *arguments, **attributes):
        self.arguments = arguments
        vars(self).update(attributes)

    def result(self, run):
        """What must be the same as without the fault, if it claims success."""
        return run.stdout

    def check(self, run):
        """Yields what is wrong with what it left, whether or not it claims success."""
        return ()


class Sweep(Case):
    def attempt(self, scenario, fault=None):
        folder = self.dir / "run"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.give(folder)
        for name, content in scenario.earlier.items():
            self.write(f"run/{name}", content)
        log = self.write("log", "")
        environment = {"FAULT_LOG": str(log), "TICKTALLY_DEBUG_DIRS": str(self.dir)}
        if fault:
            environment["FAULT_PLAN"] = fault.plan
        # Files, since a child that was left behind would hold a pipe open.
        with open(self.dir / "out", "wb") as out, open(self.dir / "err", "wb") as err:
            process = self.start(*scenario.prefix, failing(scenario.program), *scenario.arguments,
                                 cwd=folder, env=environment, stdout=out, stderr=err, text=False,
                                 stdin=subprocess.PIPE)
        try:
            process.communicate(scenario.input, timeout=PATIENCE / 4)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        run = Run(folder, process.returncode, (self.dir / "out").read_bytes(),
                  (self.dir / "err").read_text(errors="replace"), log.read_text().splitlines())
        if run.status == 0:
            run.result = scenario.result(run)
        return run

    @staticmethod
    def problems(scenario, run, unfailed):
        if run.status < 0 or run.status == SANITIZER_STATUS:
            yield "it hung" if run.status == -signal.SIGKILL else "it crashed or leaked"
            return
        left = collections.Counter(line for line in run.log if line.startswith("left"))
        if scenario.keeps_descriptors:
            left -= collections.Counter(unfailed.log)
        yield from (f"it {line}" for line in left)
        for name in os.listdir(run.folder):
            if name not in scenario.earlier and not re.fullmatch(scenario.outputs, name):
                yield f"it left the file {name}"
        yield from scenario.check(run)
        if run.status == 0:
            return
        if run.status not in scenario.failure_codes:
            yield f"it exited with {run.status}"
        elif not re.search(r"^ticktally: (?!warning)\S", run.stderr, re.M):
            yield "it failed without saying why"
        elif not re.search(TRUE_CAUSES, run.stderr):
            yield "it blamed something else"

    def unfailed(self, scenario):
        for _ in range(TRIES):
            run = self.attempt(scenario)
            self.assertEqual(run.status, 0, run.stderr)
            self.assertEqual(list(self.problems(scenario, run, run)), [])
            if run.result:
                return run
        self.fail(f"it has no result even without a fault: {run.stderr}")

    def inject(self, scenario, fault):
        """None if timing took it past the site."""
        for _ in range(2):
            run = self.attempt(scenario, fault)
            if "failed" in run.log:
                return run
            # Some sites are reached only while this is empty.
            shutil.rmtree(self.dir / ".cache", ignore_errors=True)
        return None

    def differs_again(self, scenario, fault):
        """On a busy machine, any brief measurement can miss something."""
        for _ in range(TRIES):
            unfailed, run = self.unfailed(scenario), self.inject(scenario, fault)
            if run and not run.differs_silently_from(unfailed):
                return False
        return True

    def sweep(self, scenario):
        unfailed = self.unfailed(scenario)
        sites = sites_of(failing(scenario.program)).new_faults(unfailed.log)
        faults = sorted(fault for site in sites for fault in site if re.search(MATCH, str(fault)))
        if not WHOLE:
            faults = random.Random(self.id()).sample(faults, min(DRAWN, len(faults)))
        findings, reached = [], set()
        for fault in faults:
            run = self.inject(scenario, fault)
            if not run:
                totals["faults that missed their site"] += 1
                continue
            reached.add(fault.addresses)
            totals["runs with an error" if run.status else "runs that succeeded"] += 1
            problems = list(self.problems(scenario, run, unfailed))
            if run.differs_silently_from(unfailed) and self.differs_again(scenario, fault):
                problems.append(f"silently different: {difference(unfailed.result, run.result)}")
            findings += [f"{fault}:\n  {problem}\n  {run.stderr[:1500].strip()}"
                         for problem in problems]
        totals["sites found"] += len({site[0].addresses for site in sites})
        totals["sites failed"] += len(reached)
        if findings:
            self.fail("\n\n".join([" ".join(map(str, scenario.arguments)), *findings]))


def difference(expected, found):
    if isinstance(expected, bytes) and isinstance(found, bytes):
        expected, found = set(expected.splitlines()), set(found.splitlines())
    if isinstance(expected, set) and isinstance(found, set):
        expected, found = sorted(expected - found)[:3], sorted(found - expected)[:3]
    return f"{str(found)[:300]} for {str(expected)[:300]}"
