"""perf.data files that are made up, so that their right answers are known."""

import random
import struct

from support import Case, ticktally_path
from support.perf_data import (BRANCHES, CALLCHAIN, ID, IDENTIFIER, IP, PERIOD, RAW, READ, TID,
                               TIME, USUAL, PerfData)

WRITERS = ({}, {"attr_size": 64}, {"attr_size": 200}, {"order": ">"},
           {"order": ">", "long_size": 4, "attr_size": 80})
FIELDS = ("\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
          "\tfield:int depth;\toffset:4;\tsize:4;\tsigned:1;\n"
          "\tfield:char place[4];\toffset:8;\tsize:4;\tsigned:1;\n")


def totals(info):
    return {event["name"]: (event["samples"], event["weight"]) for event in info["events"]}


def two_events(**writer):
    data = PerfData(**writer).event().event(1, 2)
    data.name_events("first:u", "second")
    return data, [data.comm(1, "program"), data.mapping(2, "/far/one"), data.sample(10, 1 << 33),
                  data.sample(20, 5, event=1), data.round_end(), data.sample(30, 7)]


TWO_EVENTS = {"first:u": (2, (1 << 33) + 7), "second": (1, 5)}


class MadeUp(Case):
    def open(self, content):
        return self.info(self.write("perf.data", content))

    def rows(self, key, path="perf.data"):
        report = self.json("report", path, "--by", key)
        return {row["name"]: row["self"] for row in report.get(key + "s") or report["values"]}

    def assert_warns(self, info, pattern):
        self.assertRegex("\n".join(info["warnings"]), pattern)


class Forms(MadeUp):
    def test_an_address_between_segments_is_no_sign_of_damage(self):
        program = self.program("spin.c", flags=("-Wl,--build-id=0x" + "11" * 20,))
        data = PerfData().event()
        self.write("perf.data", data.pipe([
            data.build_id(str(program), b"\x11" * 20), data.mapping(1, str(program)),
            data.sample(2, ip=0x1100), data.sample(3, ip=0x1ff0)]))
        info = self.info("perf.data")
        self.assertEqual(info["events"][0]["samples"], 2)
        self.assertNotIn("damaged", " ".join(info["warnings"]))

    def test_every_writer_and_mode_gives_the_same(self):
        for writer in WRITERS:
            data, records = two_events(**writer)
            for form in (data.file, data.pipe):
                with self.subTest(writer=writer, form=form.__name__):
                    info = self.open(form(records))
                    self.assertEqual(totals(info), TWO_EVENTS)
                    self.assertEqual((info["host"], info["finished"], info["duration"]),
                                     ("far away", True, 20))
                    self.assertIn("/far/one", [module["path"] for module in info["modules"]])

    def test_a_long_recording_comes_through_a_pipe_in_either_mode(self):
        data, records = two_events()
        records += [data.sample(100 + i, 1, event=1) + data.round_end() * (i % 999 == 0)
                    for i in range(20000)]
        for form in (data.file, data.pipe):
            self.write("perf.data", form(records))
            done = self.execute("sh", "-c", 'cat perf.data | "$0" info -', ticktally_path())
            self.assertRegex(done.stdout, r"second.* 20,001 samples")

    def test_records_straddle_compressed_pieces(self):
        for kind in (81, 83):
            for order in "<>":
                data, records = two_events(order=order)
                info = self.open(data.file(data.compressed(records, kind)))
                self.assertEqual((totals(info), info["finished"]), (TWO_EVENTS, True))

    def test_the_files_of_a_directory_are_merged_by_time(self):
        data = PerfData().event()
        data.features[24] = data.pack("Q", 1)
        (self.dir / "perf.data").mkdir(0o755)
        self.write("perf.data/data", data.file([data.comm(0, "program")]))
        self.write("perf.data/data.0", data.sample(10, 1) + data.sample(30, 2))
        self.write("perf.data/data.1", b"")
        self.write("perf.data/data.2", data.mapping(5, "/far/one") + data.mapping(20, "/far/two"))
        self.assertEqual(self.rows("module"), {"one": 1, "two": 2})
        self.assert_warns(self.info("perf.data/data"), "name the directory")

    def test_a_round_may_hold_records_from_before_the_last_ones_end(self):
        data = PerfData().event()
        self.write("perf.data", data.pipe([
            data.mapping(1, "/far/one"), data.sample(10, 1), data.sample(30, 2), data.round_end(),
            data.mapping(20, "/far/two", version=2), data.sample(20, 4), data.round_end()]))
        self.assertEqual(self.rows("module"), {"one": 1, "two": 6})

    def test_a_trace_is_skipped_and_unknown_records_are_counted(self):
        data, records = two_events()
        trace = data.record(71, data.pack("Q", 24) + bytes(32)) + data.sample(5)[:24]
        info = self.open(data.pipe([data.record(60), trace, data.record(200, bytes(8)), *records]))
        self.assertEqual(totals(info), TWO_EVENTS)
        self.assert_warns(info, "unknown types, such as 60: 2;")
        self.assert_warns(info, "hardware trace: 24;")


class Events(MadeUp):
    def test_names_are_spelled_as_perf_does(self):
        for order in "<>":
            data = PerfData(order).event().event(0, 1, precise=2).event(3, 0x10000)
            data.event(1, 0, flags=("exclude_kernel", "exclude_hv")).event(4, 0x1a8, flags=())
            self.assertEqual(list(totals(self.open(data.pipe([data.sample(1)])))),
                             ["cycles", "instructions:ppH", "L1-dcache-load-misses", "cpu-clock:u",
                              "raw 0x1a8:HG"])

    def test_an_event_may_arrive_late_and_have_other_fields(self):
        common = IDENTIFIER | TID | TIME
        data = PerfData().event(fields=common | IP | PERIOD).event(1, 2, fields=common, period=50)
        info = self.open(data.pipe([data.sample(1, 3), data.round_end(), data.round_end(),
                                    data.attr(1), data.sample(2, event=1)], events=1))
        self.assertEqual(totals(info), {"cycles": (1, 3), "page-faults": (1, 50)})

    def test_each_member_of_a_group_has_the_samples_in_which_it_rose(self):
        data = PerfData()
        for config in (0, 1):
            data.event(0, config, fields=USUAL | READ, read_format=4 | 8)
        records = [data.sample(time, rest=data.pack("5Q", 2, cycles, 1, instructions, 2))
                   for time, cycles, instructions in ((1, 10, 7), (2, 25, 7), (3, 30, 9))]
        self.assertEqual(totals(self.open(data.file(records))),
                         {"cycles": (3, 30), "instructions": (2, 9)})

    def test_a_report_is_of_the_first_event_with_samples(self):
        data = PerfData().event().event(0, 1)
        self.write("perf.data", data.file([data.mapping(1, "/far/one"), data.sample(2, 9, 1)]))
        self.assertEqual(self.rows("module"), {"one": 9})

    def test_losses_and_throttling_are_told_once(self):
        data = PerfData().event()
        info = self.open(data.file([
            data.sample(1), data.side_record(2, 2, data.pack("QQ", 1, 40)),
            data.side_record(5, 3, data.pack("QQQ", 3, 1, 1)),
            data.side_record(13, 0, data.pack("Q", 40))]))
        self.assertEqual((info["lost"], info["throttled"]), (40, 1))

    def test_a_listed_build_id_goes_to_its_mapping(self):
        data, records = two_events()
        data.features[2] = data.build_id("/far/one", b"\xab" * 16)
        self.assertIn({"path": "/far/one", "build_id": "ab" * 16},
                      self.open(data.file(records))["modules"])

    def test_a_tracepoint_has_its_name_and_fields_from_the_file(self):
        for order in "<>":
            data = PerfData(order).event(2, 77, fields=USUAL | RAW)
            data.tracepoint("sea", "dive", 77, FIELDS)
            sample = data.sample(1, 3, rest=data.pack("IHHi4s", 12, 77, 0, -5, b"bay"))
            for form in (data.file, data.pipe):
                self.assertEqual(totals(self.open(form([sample]))), {"sea:dive": (1, 3)})
                self.assertEqual((self.rows("depth"), self.rows("place")), ({"-5": 3}, {"bay": 3}))

    def test_chains_and_branches_are_read_in_either_byte_order(self):
        for order in "<>":
            data = PerfData(order).event(fields=IP | TID | TIME | ID | CALLCHAIN | BRANCHES)
            flags = data.bit_fields((0, 1, 1), (4, 16, 300))
            rest = data.pack("QqQQ", 3, -512, 0x1100, 0x1201) + data.pack("4Q", 1, 16, 32, flags)
            self.write("perf.data", data.file([data.mapping(1, "/far/one"),
                                               data.sample(2, rest=rest)]))
            self.assertEqual([stack.frames for stack in self.folded("perf.data")],
                             [("one+0x200", "one+0x100")])
            self.assertEqual(list(self.rows("branch_cycles")), ["300"])


class Damage(MadeUp):
    def test_an_unfinished_file_is_read_to_its_last_whole_record(self):
        data, records = two_events()
        whole = data.file(records)
        cut = whole[:whole.index(records[-1]) + 20]
        for content in (cut, cut[:48] + bytes(8) + cut[56:], data.pipe(records)[:-1]):
            info = self.open(content)
            self.assertEqual((info["samples"], info["finished"]), (2, False))
            self.assert_warns(info, "last whole record")

    def test_a_file_without_records_is_whole(self):
        for writer in WRITERS:
            info = self.open(PerfData(**writer).event().file([]))
            self.assertEqual((info["finished"], info["host"]), (True, "far away"))

    def test_an_unknown_time_does_not_stretch_the_recording(self):
        data = PerfData().event()
        info = self.open(data.file([data.sample(2**64 - 1), data.sample(10), data.sample(30)]))
        self.assertEqual((info["samples"], info["duration"]), (3, 20))

    def test_what_is_skipped_is_told(self):
        data, records = two_events()
        stray = data.sample(40)[:32] + data.pack("QQ", 99, 1)
        for bad, warning in ((bytes(8), "smaller than its own header"),
                             (data.record(81, b"not zstd at all"), "cannot be unpacked"),
                             (data.record(9, bytes(8)), "malformed records: 1;"),
                             (stray, "does not describe: 1;")):
            info = self.open(data.file([*records, bad]))
            self.assertEqual(totals(info), TWO_EVENTS)
            self.assert_warns(info, warning)

    def test_a_tracepoint_with_a_malformed_format_keeps_its_samples(self):
        data = PerfData().event(2, 77, fields=USUAL | RAW)
        data.tracepoint("sea", "dive", 77, FIELDS.replace("depth;", "depth("))
        info = self.open(data.file([data.sample(1, 3, rest=data.pack("I12x", 12))]))
        self.assertEqual(totals(info), {"sea:dive": (1, 3)})
        self.assert_warns(info, "description: 1;")

    def test_a_bad_header_is_refused(self):
        data, records = two_events()
        whole = data.file(records)
        for content, cause in ((whole[:60], "within its header"), (whole[:8], "header is cut"),
                               (whole[:32] + struct.pack("Q", 1 << 60) + whole[40:], "events"),
                               (whole[:8] + struct.pack("Q", 16), "no event"),
                               (data.pipe([data.record(80, data.pack("Q", 19))]), "perf stat"),
                               (b"PERFFILE" + whole[8:], "before 2012")):
            self.assertIn(cause, self.ticktally("info", self.write("x", content), status=2).stderr)

    def test_random_damage_gives_a_result_or_an_error(self):
        chance = random.Random(7)
        data, records = two_events()
        forms = (data.file(records), data.pipe(records), data.pipe(data.compressed(records, 83)))
        for whole in forms * 25:
            content = bytearray(whole)
            for _ in range(3):
                content[chance.randrange(8, len(content))] = chance.choice((0, 1, 9, 128, 255))
            done = self.ticktally("report", self.write("x", bytes(content)), status=None)
            self.assertIn(done.returncode, (0, 2), done.stderr)
