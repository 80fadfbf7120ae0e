"""Every example in the manual works as written. pages.py says what counts as one."""

import re

import reader
from pages import Page, manual

TOUR = "docs/tour.md"  # test_tour.py follows that.


class Examples(reader.Reader):
    def test_always_on(self):
        """Its examples pick windows of an earlier day by their names."""
        self.prepare_for("old.tally")
        self.type("mkdir profiles; for time in 030000 150000 150100; do "
                  "cp old.tally profiles/server.20270102-$time.000.tally; done")
        self.read(Page("docs/always-on.md"))


class Harness(reader.Reader):
    def follow_text(self, text):
        for block in Page("made-up.md", f"# Title\n\n{text}\n").blocks:
            self.follow(block)

    def test_a_wrong_example_fails(self):
        for text in ("    ticktally report --no-such-option",
                     "```sh\nticktally report absent.tally | cat\ntrue\n```",
                     "```sh\nticktally report absent.tally && true\n```",
                     "```console\n$ ticktally report\n  Self  Old  Name\n```",
                     "```c\nint main(void) { return 1; }\n```",
                     "```python\nprint()\n```",
                     "    apt-get --version"):
            with self.subTest(text), self.assertRaises(AssertionError):
                self.follow_text(text)

    def test_commands_share_a_shell_and_reach_only_the_stand_in_server(self):
        self.follow_text("    mkdir a && cd a\n    url=https://example.invalid/path\n"
                         "    for i in 1; do\n        echo $url >file\n    done")
        self.assertRegex((self.dir / "a/file").read_text(), r"^http://127\.0\.0\.1:\d+/path$")


def add_test(page):
    name = "test_" + re.sub(r"\W", "_", page.name.removeprefix("docs/").removesuffix(".md"))
    if not hasattr(Examples, name):
        setattr(Examples, name, lambda self: self.read(page))


for each in manual():
    if each.blocks and each.name != TOUR:
        add_test(each)
