"""Labels, from a program whose function names tell the true label, to the report."""

import os
import signal

from support import Case, ticktally_path
from support.fixtures import BUILD

NONE = "[none]"


class Labels(Case):
    def setUp(self):
        super().setUp()
        self.labelled = self.write("labelled", (BUILD / "tests/labelled").read_bytes(), 0o755)

    def run_scenario(self, name, rate="5000"):
        self.record(self.labelled, name, flags=("-q", "-F", rate))

    def values(self, function, key="kind"):
        """The values that samples in `function` have."""
        report = self.json("report", "--by", f"label:{key}", "--function", function)
        self.assertGreaterEqual(report["samples"], 20, function)
        return {row["name"] for row in report["labels"]}

    def assert_exact(self, *names):
        for name in names:
            self.assertEqual(self.values(f"as_{name}"), {NONE if name == "nothing" else name})

    def warnings(self):
        return [note for note in self.info()["warnings"] if "label" in note]

    def test_threads_that_change_labels_every_microsecond(self):
        for rate in ("999", "5000"):
            with self.subTest(rate):
                self.run_scenario("threads", rate)
                self.assert_exact("red", "green", "blue", "nothing")
                self.assertEqual(self.warnings(), [])

    def test_filters(self):
        self.run_scenario("threads")
        self.assert_none(self.folded("--label", " Kind = RED"), r";as_(?!red)")
        both = self.folded("--label", "kind=red", "--label", "kind=green")
        self.through(both, ";as_red$")
        self.through(both, ";as_green$")
        self.assert_none(both, r";as_(?!red|green)")
        for words, message in (("--by label:size", "labels are: kind"),
                               ("--label kind=main", "no sampled label:kind matches 'main'"),
                               ("--label kind", "KEY=VALUE"), ("--by region", "tt_region_begin")):
            self.assertIn(message, self.ticktally("report", *words.split(), status=2).stderr)

    def test_a_fork_keeps_labels_and_an_exec_clears_them(self):
        self.run_scenario("children")
        self.assert_exact("red", "green", "blue", "nothing")

    def test_children_that_are_stopped_or_killed_inside_a_call(self):
        self.run_scenario("killed")
        self.assert_exact("red", "green", "nothing")

    def test_calls_from_a_signal_handler(self):
        self.run_scenario("signals")
        self.assert_exact("red", "green")
        self.assertEqual(self.values("as_red", "handler") - {"running", NONE}, {"returned"})

    def test_a_full_buffer_loses_labels_and_says_so(self):
        self.run_scenario("flood")
        self.assertEqual(self.values("as_green_or_nothing"), {NONE})
        self.assert_exact("blue")
        self.assertRegex(self.ticktally("report").stdout, r"\d+ label changes were dropped")

    def test_a_program_that_records_itself_twice(self):
        self.require_perf()
        self.execute(self.labelled, "itself")
        self.assert_exact("red", "green", "blue", "nothing")

    def test_regions_that_are_open_when_a_program_starts_to_record_itself(self):
        self.require_perf()
        for scenario, paths in (("open-regions", ("main/load", "main/load/step", "main")),
                                ("changed-name", ("load", "load/step", NONE))):
            self.execute(self.labelled, scenario)
            for function, path in zip(("as_red", "as_green", "as_blue"), paths):
                report = self.json("report", "--by", "region", "--function", function)
                self.assertEqual([row["name"] for row in report["regions"]], [path], scenario)

    def test_limits(self):
        self.run_scenario("limits")
        self.assert_exact("red")
        self.assertEqual(self.values("as_red", "k" * 63), {"longest key"})
        self.assertEqual(self.values("as_red", "long"), {"\N{GRINNING FACE}" * 63})
        self.assertEqual(self.values("as_red", "e"), {"x" * 255})
        (warning,) = self.warnings()
        self.assertIn("4 label changes were refused", warning)

    def test_each_window_tells_only_its_own_losses(self):
        self.record("sh", "-c", f"{self.labelled} limits; sleep 0.5",
                    flags=("-q", "--rotate", "0.2"))
        told = [warning for window in self.dir.glob("*.tally")
                for warning in self.info(window)["warnings"] if "refused" in warning]
        self.assertEqual(sum(int(warning.split()[0]) for warning in told), 4)

    def test_no_system_call(self):
        probe = self.execute(self.labelled, "confined", env={"ONLY_READ_THE_CLOCK": "1"},
                             status=None)
        if probe.returncode == -signal.SIGSYS:
            self.skipTest("reading the clock is a system call here")
        self.run_scenario("confined")
        self.assert_exact("red", "nothing")

    def test_recording_goes_on_without_a_buffer(self):
        self.require_perf()
        self.execute("prlimit", "--fsize=1000000", ticktally_path(), "record", "-q", "--",
                     self.labelled, "limits")
        self.through(self.folded(), "as_red")

    def test_a_variable_that_names_something_else_is_ignored(self):
        path = self.write("precious", "text")
        for value in (str(path), "", os.devnull, "/nowhere"):
            self.execute(self.labelled, "limits", env={"TICKTALLY_LABELS": value})
        self.assertEqual(path.read_text(), "text")

    def test_another_pid_namespace_is_reported(self):
        self.require_root()
        self.privileged = True
        self.require_tool_works("unshare", "--pid", "--fork", "true")
        self.record("unshare", "--pid", "--fork", self.labelled, "after-exec",
                    env={"ASAN_OPTIONS": "detect_leaks=0"})
        (warning,) = self.warnings()
        self.assertIn("another PID or time namespace", warning)
