"""The tour is followed as written, and what it claims must come true."""

import reader
from pages import Page

# The page says that the name depends on the C library and the processor.
SEARCH = r"\w*(rawmemchr|strlen|strchr)\w*"
# What each command must print, and the page must show.
CLAIMS = {
    "ticktally report slow.tally -n": [rf"Module\n +[6-9]\d\.\d% .* {SEARCH} +libc"],
    "ticktally report slow.tally --callers": [
        r"(?s)sscanf\n.* load  \[weather\]\n.* main\n.*_start"],
    "ticktally annotate": [r"Hottest lines\n.* weather\.c:59 +if \(sscanf"],
    "ticktally diff": [r"Total: -.*\(-[\d.]+% to -[5-9]\d\.\d%\)",
                       rf"Module\n +-.* {SEARCH} +libc"],
    "ticktally compare": [r"cpu-time .* -[\d.]+% to -[5-9]\d\.\d%", "B is faster"],
}


class Tour(reader.Reader):
    def test_the_slowdown_is_found_and_fixed(self):
        page = Page("docs/tour.md")
        self.read(page)
        shown = {command.text: command.output for block in page.blocks
                 if block.language == "console" for command in block.commands()}
        self.assertEqual(len(shown), len(CLAIMS))
        for start, claims in CLAIMS.items():
            command, = (text for text in shown if text.startswith(start))
            for claim in claims:
                self.assertRegex(shown[command], claim)
                self.assertRegex(self.outputs[command], claim)
        self.assertRegex((self.dir / "slow.html").read_text()[:100], "(?i)<!doctype html>")
