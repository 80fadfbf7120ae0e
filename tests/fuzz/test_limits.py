"""What passes a limit of docs/limits.md is refused, with cause and remedy, in little memory."""

import struct

from crafted import (COMMAND, END, EVENTS, FRAME_NAMES, FRAMES, FUNCTIONS, KEYS, LOCATIONS, MODULES,
                     PROCESSES, RATE_CHANGES, RUN, SAMPLES, STACKS, STRINGS, THREADS, WARNINGS,
                     chain, chunk, envelope, table, tally, varint, zstd)
from support import Case, ticktally_path
from support.perf_data import CALLCHAIN, USUAL, PerfData

MIB = 1 << 20


class Capped(Case):
    def capped(self, *arguments, mib=64, status=0):
        return self.execute("prlimit", f"--as={mib * MIB}", "--cpu=60", ticktally_path(),
                            *arguments, status=status)

    def assert_refused(self, cause, *arguments, status=2):
        done = self.capped(*arguments, status=status)
        self.assertRegex(done.stderr, cause + r".*\n.*\w")  # The remedy has a line of its own.

    def assert_file_refused(self, cause, content):
        self.assert_refused(cause, "report", self.write("input", content))

    def warnings(self, content, **options):
        done = self.capped("info", self.write("input", content), **options)
        return " ".join((done.stdout + done.stderr).split())


class Tally(Capped):
    def test_the_size_of_a_chunk(self):
        self.assertNotIn("damaged", self.warnings(tally(chunk(END, 0, 0, (0, 16 * MIB - 2)))))
        self.assert_file_refused("16777216 bytes", tally(chunk(END, 0, 0, (0, 16 * MIB - 1))))
        self.assert_file_refused("16777216 bytes", tally(envelope(SAMPLES, b"x", 2**32 - 1)))

    def test_a_chunk_that_unpacks_to_more_than_it_says(self):
        stored, _ = zstd((0, 1024 * MIB))
        self.assertIn("damaged", self.warnings(tally(envelope(SAMPLES, stored, 1000))))

    def test_many_highly_compressed_chunks(self):
        for size, count in ((16 * MIB - 16, 9), (16 * MIB - 16, 2000), (65536, 20000)):
            self.assert_file_refused("512 times its own size", tally(*(
                chunk(SAMPLES, i * size // 2, size // 2, (63, size)) for i in range(count))))

    def test_many_highly_compressed_items(self):
        for kind in (STRINGS, MODULES, FRAMES, STACKS):
            self.assert_file_refused("512 times its own size", tally(*(
                table(kind, 2 + i * RUN, RUN, 0) for i in range(600))))

    def test_counts_of_items(self):
        self.assert_file_refused("65536 items in a chunk", tally(table(FRAMES, 0, RUN + 1, 0)))
        self.assert_file_refused("items in a table", tally(table(FRAMES, 2**31, 1, 0)))

    def test_an_index_that_promises_millions_of_lost_items(self):
        for kind in (STRINGS, COMMAND, EVENTS, KEYS, MODULES, PROCESSES, THREADS, FRAMES, STACKS,
                     WARNINGS, FUNCTIONS, LOCATIONS, FRAME_NAMES, RATE_CHANGES):
            self.assert_file_refused("lost items", tally(table(kind, 1_100_000, 1, 0)))

    def test_counts_that_promise_more_than_their_chunk_holds(self):
        values = varint(RUN) + b"\0\0"
        for bad in (chunk(FRAMES, 0, RUN, b"\1\0"), chunk(SAMPLES, 0, 2**60, b"\x3f\0"),
                    chunk(STRINGS, 2, 1, varint(2**60)),
                    chunk(SAMPLES, 0, 1, b"\x20" + varint(len(values)) + values + b"\x3f\0")):
            self.assertIn("damaged", self.warnings(tally(bad)))

    def test_the_length_of_a_string(self):
        for length in (MIB, MIB + 1):
            content = tally(chunk(STRINGS, 2, 1, varint(length + 1), (ord("x"), length), b"\0"))
            self.assertEqual("damaged" in self.warnings(content), length > MIB)

    def test_the_depth_of_a_stack(self):
        self.assertNotIn("damaged", self.warnings(chain(2**20)))
        self.assert_file_refused("more than 1048576 frames", chain(2**20 + 1))

    def test_inlined_calls_that_multiply_a_deep_stack(self):
        self.capped("report", self.write("input", chain(100, inlined=4096)), mib=128)
        self.assert_file_refused("calls in its stacks", chain(2**20, inlined=4096))

    def test_false_markers(self):
        marker = b"\xf7tc\x9d" + struct.pack("<4I", 0, SAMPLES, MIB, MIB)
        self.assertIn("cut short", self.warnings(tally(marker * 200_000)))


class Perf(Capped):
    def test_compressed_records_that_grow_without_end(self):
        data = PerfData().event()
        # Bytes of 0x44 read as long records of an unknown type.
        records = [data.record(81, zstd((0x44, 1024 * MIB))[0])] * 30
        self.assertRegex(self.warnings(data.file([data.sample(1), *records])),
                         "read only in part, as its compressed records")

    def test_the_number_of_events(self):
        data = PerfData(attr_size=64).event()
        self.assert_file_refused("over 65536 events", data.pipe([data.attr(0)] * 65536))

    def test_counts_that_promise_more_than_the_file_holds(self):
        data = PerfData().event(fields=USUAL | CALLCHAIN)
        self.assertIn("malformed records: 1",
                      self.warnings(data.file([data.sample(1, rest=data.pack("Q", 2**60))])))
        self.assertIn("unfinished",
                      self.warnings(data.pipe([data.record(66, data.pack("II", 2**32 - 1, 0))])))
        for feature in (11, 12, 16):  # The command's words, the events' names and the PMUs.
            data = PerfData().event()
            data.features[feature] = data.pack("II", 2**32 - 1, 2**32 - 1)
            self.assertIn("description: 1", self.warnings(data.file([data.sample(1)])))


class EventNames(Capped):
    def test_each_limit(self):
        for cause, events in (("longer than 512 bytes", "x" * 513),
                              ("longer than 65536 bytes", "cs," * 22000),
                              ("more than 4096 events", "cs," * 4097),
                              ("32 terms", "cs/" + "period=1," * 33 + "/"),
                              ("a group inside a group", "{" * 60000)):
            self.assert_refused(cause, "stat", "-e", events, "--", "true", status=125)
