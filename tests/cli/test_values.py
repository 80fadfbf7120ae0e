"""Attached values, from a program that knows the truth, to the report."""

import os

from support import Case, ticktally_path

PAGES = 24
# Short copies of the stack let the kernel's buffer hold the whole run, however late we read it.
QUIET = ("-q", "--stack-copy", "512")
MOUNTED = ("unshare", "-m", "sh", "-c", 'mount -t tracefs nodev /sys/kernel/tracing && exec "$@"',
           "sh")


class ValuesCase(Case):
    def setUp(self):
        super().setUp()
        self.touches = self.program("touches.c", flags=("-pthread",))

    def rows(self, key, *filters, subject="values"):
        return {row["name"]: row["self"]
                for row in self.json("report", "--by", key, *filters)[subject]}

    def refusal(self, *words):
        return self.ticktally("report", *words, status=2).stderr


class Faults(ValuesCase):
    def setUp(self):
        super().setUp()
        self.record(self.touches, flags=(*QUIET, "-e", "page-faults", "-c", "1"))

    def test_each_fault_is_in_the_mapping_of_its_time(self):
        file = str(self.dir / "data file")
        for function, mapping in (("in_first_heap", "[heap]"), ("in_later_heap", "[heap]"),
                                  ("in_file", file), ("in_childs_file", file),
                                  ("in_replacement", "[anonymous]"), ("in_stack", "[stack]")):
            with self.subTest(function):
                rows = self.rows("mapping", "--function", function)
                self.assertGreaterEqual(rows.pop(mapping, 0), PAGES, rows)
                # It may also be the first to use its own code, its variables or its frame.
                self.assertLessEqual(sum(rows.values()), 3, rows)

    def test_addresses_group_and_filter(self):
        rows = self.rows(" Address ", "--function", "in_file", "--where", "mapping=data file")
        addresses = sorted(int(name, 16) for name in rows)
        page = os.sysconf("SC_PAGESIZE")
        self.assertEqual(addresses, list(range(addresses[0], addresses[0] + PAGES * page, page)))
        for spelling in (hex(addresses[3]), f" {addresses[3]:#X} ", addresses[3]):
            self.assertEqual(
                self.rows("function", "--where", f"address={spelling}", subject="functions").keys()
                & {"in_file", "in_childs_file", "in_replacement", "in_stack"},
                {"in_file", "in_childs_file", "in_replacement"})
        prefix = hex(addresses[3])[:-1]
        self.assertIn("no sampled address", self.refusal("--where", f"address={prefix}"))

    def test_cpus_and_modes_divide_the_weight(self):
        weight = self.info()["events"][0]["weight"]
        cpus = self.rows("cpu", subject="cpus")
        self.assertEqual(sum(cpus.values()), weight)
        self.assertLessEqual(set(map(int, cpus)), os.sched_getaffinity(0))
        cpu = min(cpus)
        self.assertEqual(self.json("report", "--where", f"cpu={cpu}")["weight"], cpus[cpu])
        self.assertEqual(self.rows("mode", "-f", "in_file", subject="modes").keys(), {"user"})

    def test_mistakes_name_what_there_is(self):
        self.assertRegex(self.refusal("--by", "maping"), r"(?s)mean mapping\?.*cpu.*address")
        self.assertIn("--off-cpu", self.refusal("--by", "state"))
        self.assertIn("KEY=VALUE", self.refusal("--where", "mapping"))
        self.assertIn("[heap]", self.refusal("--where", "mapping=xyzzy"))
        self.assertIn("not an amount", self.refusal("--sum", "address"))


class Clocks(ValuesCase):
    def test_a_sleeper_is_blocked(self):
        self.record("sleep", "0.1", flags=("-q", "--off-cpu"))
        self.assertGreater(self.rows("state")["blocked"], 50e6)

    def test_addresses_that_never_come_are_explained(self):
        self.record("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done",
                    flags=("-q", "--addresses"))
        self.assertIn("no sample has a data address", " ".join(self.info()["warnings"]))


class Groups(ValuesCase):
    def test_each_thread_has_its_own_increases(self):
        if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 12):
            self.skipTest("threads inherit a sampled group only from Linux 6.12")
        self.record(self.touches, "threads",
                    flags=(*QUIET, "-e", "{page-faults,minor-faults,task-clock}:S", "-c", "50"))
        # A fault is counted as minor once it is served, so a counter's first sample is one short.
        increases = self.rows("minor-faults", "--function", "fault_often")
        self.assertGreaterEqual(increases["50"], 0.8 * sum(increases.values()), increases)
        self.assertLessEqual(max(map(int, increases)), 50)
        report = self.json("report", "--sum", "minor-faults")
        self.assertEqual(report["event"], "minor-faults")
        totals = {row["name"]: row["total"] for row in report["functions"]}
        self.assertAlmostEqual(totals["fault_often"], 8000, delta=800)
        self.assertEqual(self.json("report", "--sum", "task-clock")["unit"], "ns")


class Tracepoints(ValuesCase):
    privileged = True

    def trace(self, event, *command):
        self.require_root()
        self.require_perf()
        self.require_tool_works(*MOUNTED, "test", "-d", "/sys/kernel/tracing/events/"
                                + event.replace(":", "/"))
        self.execute(*MOUNTED, ticktally_path(), "record", *QUIET, "-e", event, "-c", "1", "--",
                     *command)
        if any("libtraceevent is missing" in note for note in self.info()["warnings"]):
            self.skipTest("libtraceevent is not installed")

    def test_system_calls_by_number_and_argument(self):
        self.trace("raw_syscalls:sys_enter", self.touches, "calls")
        numbers = self.rows("id", "--where", "args[0]=-77")
        self.assertEqual(list(numbers.values()), [50])

    def test_signed_results(self):
        self.trace("raw_syscalls:sys_exit", self.touches, "calls")
        self.assertEqual(self.rows("field:ret")["-9"], 50)
        self.assertEqual(self.json("report", "--where", "ret=-9", "--sum", "ret")["weight"], 0)

    def test_strings_of_any_length(self):
        self.trace("sched:sched_process_exec", "env", self.touches, "calls")
        self.assertEqual(self.rows("filename")[str(self.touches)], 1)

    def test_a_tracepoint_that_counts_an_amount_is_sampled_once_for_each_hit(self):
        self.trace("sched:sched_stat_runtime", "sleep", "0.01")
        event = self.info()["events"][0]
        self.assertEqual(event["weight"], event["count"])
        self.assertEqual(self.json("report", "--sum", "runtime")["weight"], event["count"])
