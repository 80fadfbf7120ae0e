"""Reads the manual's pages: their blocks of code, and the prose between them.

A block's language says what the tests do with it:

    sh, none, or indented   run; if it has lines that start with "$ ", the others are its output
    console                 the same
    c                       compiled and run; a first line /* NAME.c */ names the file
    diff                    applied with patch
    text, json              nothing: a synopsis, a format or some output

A line <!-- not run: REASON --> before a block skips it. So does a call of ./dev in it.
"""

import dataclasses
import re
import subprocess
import textwrap

from support import ROOT

SHELLS = ("", "sh", "bash", "console")
BLOCK = re.compile(r"""
    (?:^[ ]*<!--[ ]not[ ]run:[ ](?P<reason>[^\n]+?)[ ]-->\n+)?
    (?: ^[ ]*```(?P<language>[^\n]*)\n(?P<fenced>.*?)^[ ]*```$
      | (?<=\n\n)(?P<indented>[ ]{4}[^\n]*\n(?:\n*[ ]{4}[^\n]*\n)*) )
    """, re.MULTILINE | re.DOTALL | re.VERBOSE)


@dataclasses.dataclass
class Command:
    text: str
    output: str = ""  # As the page shows it.


@dataclasses.dataclass
class Block:
    line: int
    language: str
    text: str
    not_run: str

    def commands(self):
        """Splits a shell example into whole commands, which may have several lines."""
        prompted = re.search(r"^\$ ", self.text, re.MULTILINE)
        commands, pending = [], ""
        for line in self.text.splitlines(keepends=True):
            if prompted and not pending and not line.startswith("$ "):
                commands[-1].output += line
            elif pending or not re.match(r"\s*(#|$)", line):
                pending += line if pending else line.removeprefix("$ ")
                if is_whole(pending):
                    commands.append(Command(pending.strip()))
                    pending = ""
        return commands + [Command(pending)] * bool(pending)


def is_whole(command):
    parsed = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not (command.endswith("\\\n") or parsed.returncode or parsed.stderr)


class Page:
    def __init__(self, name, text=None):
        self.name = name
        self.path = ROOT / name
        text = self.path.read_text() if text is None else text
        self.prose = BLOCK.sub("", text)
        self.blocks = [Block(text.count("\n", 0, match.start()) + 1, match["language"] or "",
                             textwrap.dedent(match["fenced"] or match["indented"]),
                             match["reason"] or "")
                       for match in BLOCK.finditer(text)]

    def spans(self):
        """The code within the prose."""
        return [" ".join(span.replace("\\|", "|").split())
                for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    def anchors(self):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)}


def manual():
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [Page(str(path.relative_to(ROOT))) for path in paths]
