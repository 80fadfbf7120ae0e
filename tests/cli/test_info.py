"""`info`, on files that are built here from docs/format.md and not by ticktally's own writer."""

import json
import struct
import zlib

from support import Case

HOSTILE = b"evil\x1b[2J\xff\n"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def header(version=1):
    start = b"\x89TALLY\r\n" + struct.pack("<I", version)
    return start + struct.pack("<I", zlib.crc32(start))


def chunk(kind, first, count, rest=b""):
    contents = varint(first) + varint(count) + rest
    checked = struct.pack("<III", kind, len(contents), len(contents)) + contents
    return b"\xf7tc\x9d" + struct.pack("<I", zlib.crc32(checked)) + checked


def table(kind, first, *columns):
    """Each column is a list of codes, or of items that are encoded already."""
    packed = [b"".join(item if isinstance(item, bytes) else varint(item) for item in column)
              for column in columns]
    return chunk(kind, first, len(columns[0]), b"".join(varint(len(c)) + c for c in packed))


def chunks():
    """Every version of ticktally must read these as it does now."""
    texts = [b"cpu-clock", b"ns", b"/opt/app", b"two words", HOSTILE, b"main", b"leaf", b"inner"]
    return {
        "strings": table(1, 2, [text + b"\0" for text in texts]),
        "origin": table(2, 0, [6], [0], [0], [0], [0], [4], [8192], [10**18]),
        "command": table(3, 0, [9, 1]),
        "events": table(4, 0, [2], [3], [1000], [999500], [0]),
        "modules": table(6, 1, [1], [8], [b"\2\xab\x01"]),
        "processes": table(7, 0, [200], [14]),
        "threads": table(8, 0, [1], [202], [14]),
        "frames": table(9, 0, [1, 1], [64, 31]),
        "stacks": table(10, 2, [1, 0, 2], [1, 1, 2]),
        "early": chunk(11, 0, 2, bytes.fromhex("0b e8 07 45 64 3f 65")),
        "late": chunk(11, 2, 3, bytes([11, 10, 1, 70, 1, 0, 12, 1, 63, 1, 12, 4, 72, 1])),
        "outcome": table(12, 0, [5000], [7], [2], [1], [3 << 8], [4000], [1000]),
        "functions": table(14, 0, [15, 1, 1], [0, 0, 0], [1, 1, 1]),
        "locations": table(15, 0, [0, 4, 1]),
        "names": table(16, 0, [0, 2], [1, 2]),
        "end": chunk(17, 5, 0),
    }


def recording(**replaced):
    return header() + b"".join((chunks() | replaced).values())


class Info(Case):
    def setUp(self):
        super().setUp()
        self.write("profile.tally", recording())

    def test_rate_changes_are_listed_but_for_unknown_kinds_and_events(self):
        changes = table(18, 0, [20] * 5, [0, 0, 0, 0, 7], [0, 1, 2, 9, 0], [300, 0, 0, 0, 1])
        self.write("profile.tally", recording(end=changes + chunks()["end"]))
        self.assertEqual(self.info()["rate_changes"], [
            {"time": 10, "event": "cpu-clock", "kind": "period", "period": 300},
            {"time": 20, "event": "cpu-clock", "kind": "throttled", "period": None},
            {"time": 30, "event": "cpu-clock", "kind": "unthrottled", "period": None}])

    def test_json_gives_what_the_file_holds(self):
        info = self.info()
        expected = {
            "command": ["/opt/app", "two words"], "cpus": 4, "processor": None, "start": 10**18,
            "finished": True, "lost": 7, "throttled": 2, "exit_status": 3, "signal": None,
            "user_time": 4000, "system_time": 1000, "threads": 1, "samples": 5, "warnings": [],
            "stacks": {"whole": 3, "inferred": 1, "cut": {"no_unwind_info": 1}},
            "modules": [{"path": "/opt/app", "build_id": "ab01"}],
            "events": [{"name": "cpu-clock", "unit": "ns", "samples": 5, "weight": 2030,
                        "frequency": 999.5, "period": 1000, "user_only": False,
                        "achieved_frequency": 1e6, "count": None,
                        "kernel_samples": 1, "kernel_weight": 10}],
        }
        self.assertEqual({key: info[key] for key in expected}, expected)

    def test_the_stacks_and_names_are_as_specified(self):
        self.assertEqual(sorted(self.ticktally("export", "--format", "folded").stdout.splitlines()),
                         ["main;[cut];leaf;inner 1", "main;main 2", "main;main;leaf;inner 2"])

    def test_text_is_for_people_and_holds_no_control_characters(self):
        text = self.ticktally("info").stdout
        for words in ("/opt/app 'two words'", "cpu-clock at 999.5 Hz: 5 samples", "exit status 3",
                      "7 records", "1 cut (20.0%)", "ab01", r"evil\x1b[2J\xff"):
            self.assertIn(words, text)
        self.assertNotIn("\x1b", text)

    def test_what_was_not_measured_is_null(self):
        self.write("profile.tally", recording(events=table(4, 0, [2], [3], [1000], [0], [1]),
                                              outcome=b"", end=b""))
        info = self.info()
        self.assertFalse(info["finished"])
        self.assertIsNone(info["user_time"])
        self.assertIsNone(info["exit_status"])
        self.assertIsNone(info["events"][0]["kernel_weight"])
        self.assertIn("not finished", info["warnings"][0])

    def test_damage_is_counted(self):
        self.write("profile.tally", recording(early=chunks()["early"][:-1] + b"?", stacks=b""))
        done = self.ticktally("info", "--json")
        self.assertIn("2 of 5 samples are lost", done.stderr)
        self.assertEqual(json.loads(done.stdout)["stacks"]["cut"],
                         {"damaged": 2, "no_unwind_info": 1})

    def test_a_pipe_reads_like_a_file(self):
        piped = recording().decode(errors="surrogateescape")
        for name in ("-", "/dev/stdin"):
            self.assertEqual(self.info(name, input=piped), self.info())

    def test_bad_files_get_a_cause_and_a_remedy(self):
        (self.dir / "profile.tally").unlink()
        self.assertIn("ticktally record", self.ticktally("info", status=2).stderr)
        for path, words in ((self.write("empty", b""), "is empty"),
                            (self.write("text", "hello\n"), "not a ticktally recording"),
                            ("/dev/zero", "not a ticktally recording"),
                            (self.write("newer", header(2)), "upgrade ticktally"),
                            (self.dir, "Is a directory")):
            done = self.ticktally("info", path, status=2)
            self.assertIn(words, done.stderr)
            self.assertEqual(done.stdout, "")
