"""The `top` suite: what it costs to watch a busy process."""

import os
import subprocess
import sys
import time

from .process import Command, Failure, process_cpu_seconds
from .session import Session, ticktally_path
from .table import OURS, Row, Table, Target

PERF = "perf"
SECONDS = 13
BUSY = """
import ast, json, zlib
source = open(ast.__file__).read()
while True:
    zlib.compress(json.dumps(ast.dump(ast.parse(source)).split()).encode(), 1)
"""
HOT_FUNCTION = "_PyEval_EvalFrame"
PERF_FLAGS = {"at their defaults": (),
              "999 Hz, with call stacks": ("-F", "999", "--call-graph", "dwarf")}


def cost(session: Session, command: Command) -> float:
    """From its start, with the reading of symbols. The screen must show a profile by the end."""
    tmux = ("tmux", "-f", "/dev/null", "-S", session.directory / f"tmux-{time.monotonic_ns()}")
    pid = session.run(*tmux, "new-session", "-d", "-x", "160", "-y", "50", "-P", "-F",
                      "#{pane_pid}", *command, ";", "set", "remain-on-exit", "on").stdout
    try:
        time.sleep(5 if session.quick else SECONDS)
        screen = session.run(*tmux, "capture-pane", "-p").stdout
        if HOT_FUNCTION not in screen:
            raise Failure(f"{command[0]} does not show {HOT_FUNCTION}:\n{screen}")
        return 1000 * process_cpu_seconds(int(pid))
    finally:
        session.run(*tmux, "kill-server")


def cpu(session: Session) -> Table:
    table = Table(f"CPU time to watch a busy process for {SECONDS} s, ms", 0)
    with subprocess.Popen([sys.executable, "-c", BUSY]) as busy:
        try:
            words = ("top", "-p", str(busy.pid))
            for label, flags in PERF_FLAGS.items():
                commands: dict[str, Command] = {
                    OURS: (ticktally_path(), *words),
                    PERF: (os.environ.get("PERF", PERF), *words, *flags)}
                figures = {tool: cost(session, command) for tool, command in commands.items()}
                table.rows.append(Row(label, figures, Target("at most", 0.5, PERF)))
        finally:
            busy.kill()
    return table


MEASURES = {"top-cpu": cpu}
