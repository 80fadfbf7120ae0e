"""`list` and `doctor` must agree with what can really be counted."""

import errno
import json

from support.case import Case, ticktally_path


class ListAndDoctor(Case):
    def names(self, *arguments):
        return [event["name"] for event in self.json("list", *arguments)["events"]]

    def under(self, wrapper, *arguments):
        return json.loads(self.execute(*wrapper, ticktally_path(), *arguments, "--json").stdout)

    def checks(self, *wrapper):
        return {check["id"]: check for check in self.under(wrapper, "doctor")["checks"]}

    def test_search(self):
        self.assertEqual(self.names(" MINOR-f "), ["minor-faults"])
        self.assertEqual(self.names("m??or-faults"), ["minor-faults", "major-faults"])
        self.assertIn("cycles", self.names("--all", "Hardware"))
        self.assertNotIn("task-clock", self.names("--all", "hardware"))
        self.assertIn("No event", self.ticktally("list", "nothing-like-it").stdout)

    def test_what_is_listed_can_be_counted(self):
        names = self.names("software") + self.names("hardware")[:2]
        self.assertIn("voluntary-switches", names)
        done = self.ticktally("stat", "-x;", "-e", ",".join(names), "--", "true")
        self.assertNotIn("<not supported>", done.stderr)

    def test_all_adds_only_what_does_not_open(self):
        events = self.json("list", "--all", "hardware")["events"]
        self.assertEqual([e["name"] for e in events if e["opens"]], self.names("hardware"))
        self.assertEqual([e["opens"] for e in events], [not e["cause"] for e in events])

    def test_a_pmu_that_counts_both_modes_asks_for_privileges(self):
        self.require_perf()
        events = self.json("list", "--all", "msr/tsc/")["events"]
        if not events or events[0]["opens"]:
            self.skipTest("msr/tsc/ is missing, or open to this user")
        self.assertIn("perf_event_paranoid", events[0]["cause"])

    def test_under_seccomp(self):
        deny = (self.program("deny_perf.c"), errno.EPERM)
        listing = self.under(deny, "list")
        names = [event["name"] for event in listing["events"]]
        self.assertIn("context-switches", names)
        self.assertNotIn("alignment-faults", names)
        gaps = {gap["kind"]: gap["cause"] for gap in listing["unavailable"]}
        self.assertIn("seccomp", gaps["hardware"])
        checks = self.checks(*deny)
        self.assertEqual(checks["perf_events"]["status"], "missing")
        self.assertIn("seccomp", checks["perf_events"]["detail"])
        self.assertEqual(checks["software_events"]["status"], "ok")

    def test_doctor_agrees_with_list(self):
        self.require_perf()
        checks = self.checks()
        self.assertEqual(checks["perf_events"]["status"], "ok")
        self.assertEqual(checks["hardware_counters"]["status"] == "ok",
                         "instructions" in self.names("hardware"))
        text = self.ticktally("doctor").stdout
        for check in checks.values():
            self.assertIn(check["detail"], text)

    def test_doctor_notices_few_files(self):
        check = self.checks("prlimit", "--nofile=64")["open_files"]
        self.assertEqual(check["status"], "limited")
        self.assertIn("nofile", check["remedy"])
