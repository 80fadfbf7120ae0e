"""Tab in real shells, on a terminal. A key then has the shell print the words of its line."""

import fcntl
import os
import pty
import re
import select
import shutil
import termios

from support import ROOT, Case, require, ticktally_path
from support.case import PATIENCE

ODD_NAME = "od$(>made)'d *"
# What is typed, where \t is Tab, and the words that must come of it after "ticktally".
LINES = {
    "rec\t": ["record"],
    "record --off\t": ["record", "--off-cpu"],
    "export --format fol\t": ["export", "--format", "folded"],
    "diff --format=mar\t": ["diff", "--format=markdown"],
    "report --by thr\t": ["report", "--by", "thread"],
    "report --by lab\tx": ["report", "--by", "label:x"],
    "report -s to\t": ["report", "-s", "total"],
    "stat -e task-clock,context-sw\t": ["stat", "-e", "task-clock,context-switches"],
    "help anno\t": ["help", "annotate"],
    "report pro\t": ["report", "profile.tally"],
    "info two\t": ["info", "two words.tally"],
    "info fol\tin\t": ["info", "folder/inner.tally"],
    "info ~/fol\tin\t": ["info", "HOME/folder/inner.tally"],
    "export --output=prose\t": ["export", "--output=prose.txt"],
    "info --symfs fo\tx": ["info", "--symfs", "folder/x"],
    "annotate mai\t": ["annotate", "main"],
    "report --thread od\t": ["report", "--thread", ODD_NAME],
    "report --thread od\\$\t": ["report", "--thread", ODD_NAME],
    "report --thread 'od\t": ["report", "--thread", ODD_NAME],
    "info \"two\t": ["info", "two words.tally"],
    "record -F 99 -- unusual-pro\t": ["record", "-F", "99", "--", "unusual-program"],
    "record --freq=99 unusual-program prose\t":
        ["record", "--freq=99", "unusual-program", "prose.txt"],
    "record -- ticktally anno\t": ["record", "--", "ticktally", "annotate"],
}


class Completion(Case):
    def setUp(self):
        super().setUp()
        for folder in ("bin", "folder"):
            (self.dir / folder).mkdir()
        (self.dir / "bin/ticktally").symlink_to(ticktally_path())
        self.write("bin/unusual-program", "", 0o755)
        self.write("bin/show", "#!/bin/sh\nprintf '<%s>' \"$@\"\necho ' shown'\n", 0o755)
        for name in ("prose.txt", "fog.tally", "two words.tally", "folder/inner.tally"):
            self.write(name, "")
        self.ticktally("record", "-q", "--", self.program("spin.c", name=ODD_NAME), "50")
        shutil.copytree(ROOT / "packaging/completions", self.dir / "scripts")

    def read_until(self, terminal, pattern):
        seen = ""
        while not (found := re.search(pattern, seen)):
            self.assertTrue(select.select([terminal], [], [], PATIENCE)[0], seen)
            seen += os.read(terminal, 65536).decode(errors="replace")
        return found

    def check(self, shell, setup, lines=LINES):
        require(shell[0])
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.start(*shell, stdin=other_end, stdout=other_end, stderr=other_end,
                   preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
                   env={"TERM": "vt100", "PATH": f"{self.dir}/bin:/usr/bin:/bin"})
        os.close(other_end)
        os.write(terminal, f"{setup}; show ready\n".encode())
        self.read_until(terminal, "<ready> shown")
        for typed, words in lines.items():
            with self.subTest(typed):
                # Ctrl-A goes to the start of the line.
                os.write(terminal, f"ticktally {typed}\x01show \n".encode())
                shown = self.read_until(terminal, r"<ticktally>(.*) shown")[1]
                self.assertEqual(shown.replace(str(self.dir), "HOME"),
                                 "".join(f"<{word}>" for word in words))
        self.assertFalse((self.dir / "made").exists())

    def test_bash(self):
        library = "/usr/share/bash-completion/bash_completion"
        if not os.path.exists(library):
            self.skipTest("bash-completion is not installed; run ./dev setup")
        self.check(("bash", "--norc"), f". {library}; . scripts/ticktally.bash")

    def test_bash_alone(self):
        lines = {typed: words for typed, words in LINES.items() if "-- ticktally" not in typed}
        self.check(("bash", "--norc"), ". scripts/ticktally.bash", lines)

    def test_zsh(self):
        shutil.copy(self.dir / "scripts/ticktally.zsh", self.dir / "scripts/_ticktally")
        self.check(("zsh", "-f"),
                   "bindkey -e; fpath+=($PWD/scripts); autoload compinit; compinit -u -D")

    def test_fish(self):
        self.check(("fish", "--no-config", "--private"), "source scripts/ticktally.fish")

    def offered(self, *words):
        return dict(line.split("\t") for line in
                    self.ticktally("--complete", *words).stdout.splitlines()[1:])

    def test_pids_come_with_their_names_made_safe(self):
        process = self.start(self.program("spin.c", name="esc\x1b[2J\t"), "20000")
        self.assertEqual(self.offered("record", "-p", "1,")[f"1,{process.pid}"],
                         r"esc\x1b[2J\x09")

    def test_a_name_that_is_unsafe_to_show_is_not_offered(self):
        self.assertEqual(self.offered("report", "--thread", ""), {ODD_NAME: ""})
        self.ticktally("record", "-q", "--", self.program("spin.c", name="a\nb"), "50")
        self.assertEqual(self.offered("report", "--thread", ""), {})

    def test_a_fifo_is_not_read(self):
        os.mkfifo(self.dir / "pipe.tally")
        self.assertEqual(self.offered("report", "pipe.tally", "-f", ""), {})
