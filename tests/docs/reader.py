"""A reader who types a page's examples, in order, into one shell in a scratch folder."""

import contextlib
import os
import pty
import re
import select
import shutil

import world
from pages import SHELLS
from support import Case
from support.case import IS_ROOT, NOBODY, PATIENCE

BASH = shutil.which("bash")
STRICT = "-Wall -Wextra -Werror"
FULL_SCREEN = b"\033[?1049h"
MACHINE_LACKS = ("this machine does not support .*|tracepoints need tracefs.*|"
                 "use Linux 6.12 or later")
# The recordings that a page may read without having made them, and how each is made.
RECORDINGS = {
    "profile.tally": "ticktally record -q -F 5000 -- ./app",
    "old.tally": "ticktally record -q -o old.tally -- old/program",
    "new.tally": "ticktally record -q -o new.tally -- new/program",
    "perf.data": "perf record -q -N --no-bpf-event -e cpu-clock:u -o perf.data -- ./app",
}


class Reader(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()
        world.furnish(self.dir)
        self.give_all()
        self.env = world.environment() | {"PWD": str(self.dir)}
        self.outputs = {}

    def give_all(self):
        for path in self.dir.rglob("*"):
            if not path.is_symlink():
                self.give(path)

    def read(self, page):
        for block in page.blocks:
            if block.language not in ("text", "json"):
                with self.subTest(f"{page.name}:{block.line}"):
                    self.follow(block)

    def follow(self, block):
        if block.not_run:
            self.skipTest(block.not_run)
        elif block.language == "c":
            self.compile_and_run(block.text)
        elif block.language == "diff":
            self.type(f"patch -p0 --fuzz=0 <<'END'\n{block.text}END")
        else:
            self.assertIn(block.language, SHELLS, "say why it is not run; see pages.py")
            if re.search(r"^(\$ )?\./dev ", block.text, re.MULTILINE):
                self.skipTest("./dev installs packages and runs these tests")
            for command in block.commands():
                self.try_command(command)

    def try_command(self, command):
        self.prepare_for(command.text)
        try:
            self.outputs[command.text] = self.type(command.text)
        except AssertionError as failure:
            if not (lack := re.search(MACHINE_LACKS, str(failure))):
                raise
            with self.subTest(command.text):  # So that the block's other commands still run.
                self.skipTest(lack[0])
        else:
            self.assert_same_columns(command.output, self.outputs[command.text])

    def compile_and_run(self, source):
        named = re.match(r"/\* (\w+\.c)\b", source)
        name = self.write(named[1] if named else "example.c", source).name
        headers = set(re.findall(r"<ticktally/(\w+)\.h>", source))
        small = headers <= {"ticktally", "counters", "events", "labels", "overflow", "regions"}
        library = "ticktally" if small else "ticktally-profile"
        self.prepare_for(source)
        self.type(f"cc -O2 {STRICT} {name} $(pkg-config --cflags --libs {library}) && ./a.out")

    def prepare_for(self, text):
        reads_default = re.search(r"ticktally (report|export|annotate|top|info)\b", text)
        for name, command in RECORDINGS.items():
            wanted = name in text or (name == "profile.tally" and reads_default)
            if wanted and not (self.dir / name).exists():
                self.type(command)

    def assert_same_columns(self, shown, real):
        for heading in re.findall(r"^ *(?:[A-Z%][a-z]* +){2,}[A-Z][a-z ,]*$", shown, re.MULTILINE):
            self.assertIn(" ".join(heading.split()), " ".join(real.split()))

    def type(self, command):
        """Runs a command, and returns all that it printed."""
        command = re.sub(r"""\w+://[^/\s"']+""", world.server_url(), command)
        if not re.search(r" -[dr] ", command):
            command = command.replace("ticktally compare ", "ticktally compare -d 0.2 ")
        if re.search(r"\b1234\b", command):
            return self.type_about_process(command)
        return self.run_shell(command)

    def type_about_process(self, command):
        """1234 stands for a process. Its end also ends the examples that would run on."""
        for milliseconds, last in ((300, False), (5000, True)):
            process = self.start("./server", env={"STAND_IN_MS": str(milliseconds)})
            try:
                return self.run_shell(re.sub(r"\b1234\b", str(process.pid), command))
            except AssertionError:
                if last:  # On a busy machine the brief one can end before the command starts.
                    raise

    def run_shell(self, command):
        options = {"env": self.env, "cwd": self.env["PWD"]}
        if re.search(r"\bsudo ", command):
            if not IS_ROOT:
                with self.subTest(command):
                    self.skipTest("it needs root")
                return ""
            options |= {"privileged": True, "env": self.env | {
                "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "HOME": str(self.root_home())}}
            script = f"set -eo pipefail\n{command}"
        else:  # Its variables and its folder carry over to the next command.
            script = f"set -aeo pipefail\n{{ {command}\n}} || exit\nenv -0 >~/.environment"
        if re.search(r"ticktally top\b", command):
            return self.run_on_terminal(script, options)
        done = self.execute(BASH, "-c", script, **options)
        with contextlib.suppress(FileNotFoundError):
            settings = (self.dir / ".environment").read_text().split("\0")[:-1]
            self.env = dict(setting.split("=", 1) for setting in settings)
        return done.stdout + done.stderr

    def root_home(self):
        (self.dir / "root").mkdir(exist_ok=True)
        return self.dir / "root"

    def run_on_terminal(self, script, options):
        """Waits for a full-screen program to start, and quits it."""
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        with open(terminal, "rb") as device:
            process = self.start(shutil.which("setsid"), "--ctty", "--wait", BASH, "-c", script,
                                 stdin=device, stdout=device, start_new_session=False, **options)
        screen = b""
        with contextlib.suppress(OSError):  # Reading fails once the program has ended.
            while select.select([keyboard], [], [], PATIENCE)[0]:
                started = FULL_SCREEN in screen
                screen += os.read(keyboard, 65536)
                if not started and FULL_SCREEN in screen:
                    os.write(keyboard, b"q")
        self.finish(process)
        self.assertIn(FULL_SCREEN, screen)
        return screen.decode(errors="replace")
