"""Recordings by released versions give the figures and names that those versions gave.

Never make these files again, and never edit the .json beside each to suit a change. People keep
such recordings, and a file from a later writer would show only that it agrees with its own reader.
When a release extends the format, add a file by that release.

| Recording      | By commit | Has                                                              |
| 0.1.0          | e8d48ed   | threads, forks and execs, inlined calls, labels and regions      |
| 0.2.0          | f8e356e   | two events, a group's counter, addresses, rate changes, JIT code |
|                |           | that moves, labels and regions, a rank and a warning             |
| 0.2.0-imported | f8e356e   | a made-up perf.data                                              |
| 0.2.0-merged   | f8e356e   | that, and ptrace and off-CPU runs by three ranks on two hosts    |

They are of the programs in tests/programs, under made-up names for the host, kernel and processor.
Each .json maps a command's arguments to what the same release printed, less its notes for people.
"""

import json
import re
import struct
from pathlib import Path

from support import Case
from support.chunks import sample_count, whole_chunks
from support.tmux import Tmux

FOLDER = Path(__file__).parent
NAMES = ("0.1.0", "0.2.0", "0.2.0-imported", "0.2.0-merged")
FORMATS = ("html", "folded", "pprof", "firefox", "callgrind", "script", "tally")


def with_paths(tree):
    """A row's place in the list is layout, but its callers are not."""
    rows = []
    for row in tree:
        parent = None if row["parent"] is None else rows[row["parent"]]
        rows.append(row | {"parent": parent and f"{parent['parent']};{parent['name']}"})
    return rows


def essence(value, model):
    """`value` without the keys that `model` lacks, the order of rows, or a float's last digits."""
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: essence(with_paths(item) if key == "tree" else item, model[key])
                for key, item in value.items() if key in model}
    if isinstance(value, list) and model and isinstance(model[0], dict):
        known = {key: item for row in model for key, item in row.items()}
        return sorted(json.dumps(essence(row, known), sort_keys=True) for row in value)
    return float(f"{value:.9g}") if isinstance(value, float) else value


class Stored(Case):
    def each(self):
        for name in NAMES:
            data = (FOLDER / f"{name}.tally").read_bytes()
            self.assertEqual(struct.unpack_from("<I", data, 8), (1,))
            yield (self.write(f"{name}.tally", data).name,
                   json.loads((FOLDER / f"{name}.json").read_text()))

    def assert_gives(self, file, arguments, expected):
        output = self.ticktally(*arguments.split(), file).stdout
        if "--json" in arguments:
            self.assertEqual(essence(json.loads(output), expected), essence(expected, expected))
        else:
            self.assertCountEqual(output.split("\n")[:-1],
                                  [f"{stack} {count}" for stack, count in expected.items()])

    def test_the_figures_and_names_are_as_they_were(self):
        for file, answers in self.each():
            for arguments, expected in answers.items():
                with self.subTest(arguments, file=file):
                    self.assert_gives(file, arguments, expected)

    def test_every_command_and_export_opens_them(self):
        weights = "export --format folded --weight"
        for file, answers in self.each():
            with self.subTest(file):
                hottest = answers["report --json"]["functions"][0]
                name = hottest["name"]
                for command in (("report",), ("report", "--tree"), ("report", "--callers", name),
                                ("diff", file, "--json"),
                                ("annotate", f"{name}@{hottest['module']}")):
                    self.assertIn(name, self.ticktally(*command, file).stdout)
                self.assertIn(hottest["module"], self.ticktally("info", "--modules", file).stdout)
                for form in FORMATS:
                    self.ticktally("export", "--format", form, "-o", f"as-{form}", file)
                    self.assertGreater((self.dir / f"as-{form}").stat().st_size, 0)
                self.assert_gives("as-tally", weights, answers[weights])
                self.ticktally("merge", "-o", "twice.tally", file, "as-tally")
                self.assert_gives("twice.tally", weights,
                                  {stack: 2 * weight for stack, weight in answers[weights].items()})

    def test_top_opens_them(self):
        tmux = Tmux(self)
        for file, answers in self.each():
            tmux.launch("top", file)
            tmux.see(re.escape(answers["report --json"]["functions"][0]["name"]))
            tmux.press("q")
            tmux.see_status(0)

    def test_a_cut_after_any_kind_of_chunk_keeps_the_samples_before_it(self):
        data = (FOLDER / "0.2.0.tally").read_bytes()
        chunks = whole_chunks(data)
        for last in {chunk.kind: place for place, chunk in enumerate(chunks[:-1])}.values():
            with self.subTest(kind=chunks[last].kind):
                info = self.info(self.write("cut.tally", data[:chunks[last].end]))
                self.assertEqual((info["finished"], info["samples"]),
                                 (False, sample_count(chunks[:last + 1])))
