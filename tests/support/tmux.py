"""A terminal to type into and read from: a shell in a tmux server of the test's own."""

import os
import re
import shlex
import termios
import time

from .case import PATIENCE, ticktally_path
from .fixtures import require


class Tmux:
    def __init__(self, case, columns=80, rows=24):
        require("tmux")
        self.case = case
        self.start = ("tmux", "-u", "-f", "/dev/null", "-S", case.dir / "tmux")
        case.start(*self.start, "-D", privileged=False)
        case.wait_until((case.dir / "tmux").exists, "tmux to start")
        # Unlike bash, dash leaves the terminal as a job left it.
        self.run("new-session", "-d", "-x", columns, "-y", rows, "env", "PS1=ready ", "dash", "-i",
                 ";", "set", "status", "off", ";", "set", "-s", "escape-time", 0)
        self.resize(columns, rows)
        self.see("ready")

    def run(self, *words):
        return self.case.execute(*self.start, "-N", *words, privileged=False).stdout

    def resize(self, columns, rows):
        self.run("resize-window", "-x", columns, "-y", rows)

    def press(self, *keys):
        self.run("send-keys", "--", *keys)

    def enter(self, text):
        self.run("send-keys", "-l", text, ";", "send-keys", "Enter")

    def launch(self, *arguments, before=""):
        """Types a ticktally command, which notes its process id."""
        self.case.write("launch", "ulimit -c 0; echo $$ >pid; exec env --default-signal " +
                        shlex.join(map(str, (ticktally_path(), *arguments))))
        self.enter(f"clear; {before} sh launch")

    def pid(self):
        return int((self.case.dir / "pid").read_text())

    def see(self, *patterns, absent=None):
        """Waits until the screen matches every pattern and not `absent`, and returns it."""
        deadline = time.monotonic() + PATIENCE / 4
        while True:
            screen = self.run("capture-pane", "-p")
            if (all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns) and
                    not (absent and re.search(absent, screen, re.MULTILINE))):
                return screen
            self.case.assertLess(time.monotonic(), deadline,
                                 f"waiting for {patterns} without {absent}:\n{screen}")
            time.sleep(0.01)

    def see_status(self, status):
        """Waits for the command to end or stop, and checks how."""
        self.see(r"ready *\n*\Z")
        self.enter("echo status $?")
        self.see(f"^status {status}$")

    def state(self):
        """Everything that a full-screen program must put back."""
        device, *flags = self.run("display", "-p", "#{pane_tty} #{alternate_on} #{cursor_flag} "
                                  "#{keypad_cursor_flag} #{keypad_flag}").split()
        fd = os.open(device, os.O_RDONLY | os.O_NOCTTY)
        try:
            return flags, termios.tcgetattr(fd)
        finally:
            os.close(fd)
