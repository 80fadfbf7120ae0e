"""Loads exports in the Firefox Profiler and in speedscope, both from node_modules."""

import collections
import contextlib
import json
import shutil
import tempfile
import unittest

from .fixtures import ROOT, SANITIZED, require

MODULES = ROOT / "node_modules"


def require_viewer(package):
    if SANITIZED:
        raise unittest.SkipTest("the viewers are run on the optimised build's exports")
    require("node")
    if not (MODULES / package).exists():
        raise unittest.SkipTest(f"{package} is not installed; run ./dev setup")


def run_node(case, *arguments, env=None, **options):
    """As the user who runs the tests, since others may not be able to read the checkout."""
    return case.execute(shutil.which("node"), *arguments, privileged=True, env=env,
                        **options).stdout


@contextlib.contextmanager
def firefox_profiler(case, name):
    """Gives a function that asks profiler-cli about a file. Its daemon ends with the block."""
    package = "@firefox-devtools/profiler-cli"
    require_viewer(package)
    with tempfile.TemporaryDirectory() as sessions:
        def run(*arguments, **options):
            return run_node(case, MODULES / package / "dist/profiler-cli.js", *arguments,
                            env={"PROFILER_CLI_SESSION_DIR": sessions}, **options)

        try:
            # It gives up on its daemon after half a second, but on a busy machine that goes on.
            session = ("--session", "test")
            if "Session Status" not in run("load", name, *session, status=None):
                case.wait_until(lambda: "Session Status" in run("status", *session, status=None),
                                f"profiler-cli to load {name}")
            yield lambda *arguments: json.loads(run(*arguments, *session, "--json"))
        finally:
            run("stop", "--all", status=None)


def speedscope(case, *names):
    """For each file: its profiles by name, each a Counter of weights by stack, outermost first."""
    require_viewer("speedscope")
    require("chromium")
    saved = run_node(case, ROOT / "tests/support/speedscope.js", shutil.which("chromium"), *names)
    return [{profile["name"]: _stacks(profile, group["shared"]["frames"])
             for profile in group["profiles"]} for group in json.loads(saved)]


def _stacks(profile, frames):
    stacks, stack, last = collections.Counter(), [], 0
    for event in profile["events"]:
        if stack and event["at"] > last:
            stacks[tuple(stack)] += event["at"] - last
        last = event["at"]
        if event["type"] == "O":
            stack.append(frames[event["frame"]]["name"])
        else:
            stack.pop()
    return stacks
