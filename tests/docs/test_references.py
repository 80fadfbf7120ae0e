"""What the manual names exists: pages, headings, options, calls and files."""

import functools
import re
import shlex
import subprocess
import unittest

from pages import SHELLS, Page, manual
from support import ROOT, ticktally_path

OPERATORS = set("|&;<>")


@functools.cache
def help_text(*command):
    return subprocess.check_output([ticktally_path(), "help", *command], text=True)


@functools.cache
def commands():
    return re.findall(r"^  (\w+)  ", help_text(), re.MULTILINE)


@functools.cache
def options_of(command):
    """Whether each option takes a value."""
    rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", help_text(command), re.MULTILINE)
    return {name: bool(value) for *names, value in rows for name in names if name}


def unknown_options(command, words):
    """Words may be a synopsis. They end at `--`, or where the shell's next command starts."""
    known = options_of(command)
    words = iter(words)
    for word in words:
        if word == "--" or set(word) <= OPERATORS:
            return
        name = word.split("=")[0] if word.startswith("--") else word[:2]
        if not re.match(r"--?[a-zA-Z]", word):
            continue
        if name not in known:
            yield f"{command} {word}"
        elif known[name] and name == word and name != "--callers":
            next(words, None)


def faults_in(line):
    """The commands and options in a line of shell that ticktally does not have."""
    lexer = shlex.shlex(line, punctuation_chars="".join(OPERATORS))
    lexer.whitespace_split = True
    words = [word.strip("[]()") or word for word in lexer]
    for at, word in enumerate(words[:-1]):
        starts_command = at == 0 or words[at - 1] == "sudo" or set(words[at - 1]) <= OPERATORS
        if word in ("ticktally", "build/ticktally"):
            if words[at + 1] in commands():
                yield from unknown_options(words[at + 1], words[at + 2:])
            elif starts_command and words[at + 1].isalpha() and words[at + 1].islower():
                yield words[at + 1]


def command_lines(page):
    for span in page.spans():
        if span.partition(" ")[0] in commands():
            yield f"ticktally {span}"
        elif "ticktally " in span:
            yield span
    for block in page.blocks:
        if block.language in SHELLS:
            yield from (each.text for each in block.commands() if "ticktally " in each.text)
        elif block.text.startswith("ticktally "):  # A synopsis.
            yield block.text.replace(" | ", " ")


def broken_links(page):
    for link in page.links():
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = (page.path.parent / name).resolve() if name else page.path
            if not target.exists() or anchor and anchor not in Page(target).anchors():
                yield link


class References(unittest.TestCase):
    def assert_no_page_has(self, faults):
        found = [f"{page.name}: {fault}" for page in manual() for fault in faults(page)]
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_links_lead_to_files_and_headings(self):
        self.assert_no_page_has(broken_links)

    def test_the_readme_leads_to_every_page(self):
        readme, *pages = manual()
        linked = {link.partition("#")[0] for link in readme.links()}
        self.assertEqual([page.name for page in pages if page.name not in linked], [])

    def test_commands_and_options_exist_even_where_examples_are_not_run(self):
        self.assert_no_page_has(
            lambda page: (fault for line in command_lines(page) for fault in faults_in(line)))

    def test_the_commands_of_dev_exist(self):
        usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
        known = set(re.findall(r"^  (\w+)", usage, re.MULTILINE))
        self.assert_no_page_has(
            lambda page: set(re.findall(r"\./dev (\w+)", page.path.read_text())) - known)

    def test_calls_and_constants_exist(self):
        headers = [*ROOT.glob("include/**/*.h"), *ROOT.glob("src/**/*.h")]
        known = set(re.findall(r"\w+", "".join(header.read_text() for header in headers)))
        self.assert_no_page_has(lambda page: set(
            re.findall(r"\b(?:tt|TT)_\w*[^\W_]\b", " ".join(page.spans()))) - known)

    def test_files_of_the_checkout_exist(self):
        pattern = r"(src|cli|cmake|tests|tools|bench|examples|include)/[a-z0-9_/]*(\.\w+)?"
        tests = [f"cli/{path.stem[5:]}" for path in ROOT.glob("tests/cli/test_*.py")]
        self.assert_no_page_has(lambda page: (
            span for span in page.spans() if re.fullmatch(pattern, span) and span not in tests and
            not (ROOT / span).exists() and not any(ROOT.glob(f"{span}.[ch]"))))

    def test_the_checks_find_faults(self):
        line = "sudo ticktally stat -x, --no -Z -- ls -Y | ticktally nope"
        self.assertEqual(list(faults_in(line)), ["stat --no", "stat -Z", "nope"])
        page = Page("docs/made-up.md", "[a](absent.md) [b](stat.md#absent) [c](stat.md#exit-code)")
        self.assertEqual(list(broken_links(page)), ["absent.md", "stat.md#absent"])
