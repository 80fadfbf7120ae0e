"""`stat` on the kernel's northbridge, data-fabric and L3 PMUs.

They are made up, in a private mount namespace, with the software PMU's type. Their event 0 is
then the CPU clock, so each node or cache counts the milliseconds for which it is open.
"""

import json
import os

from support import Case, ticktally_path

DEVICES = "/sys/bus/event_source/devices"
CPUS = "/sys/devices/system/cpu"
NODE, CACHE, NORTHBRIDGE = "amd_df/event=0/", "amd_l3/event=0/", "amd_nb/event=0/"
NAP = ("sleep", "0.2")


class SharedBanks(Case):
    privileged = True

    def setUp(self):
        super().setUp()
        self.require_root()
        self.require_perf()
        self.require_tool_works("unshare", "-m", "mount", "--bind", self.dir, DEVICES)
        if not {0, 1} <= os.sched_getaffinity(0):
            self.skipTest("it needs CPUs 0 and 1")
        for name, cpus in (("amd_df", "0"), ("amd_nb", "1"), ("amd_l3", "0-1")):
            (self.dir / name / "format").mkdir(parents=True)
            self.write(f"{name}/type", "1\n")
            self.write(f"{name}/cpumask", f"{cpus}\n")
            self.write(f"{name}/format/event", "config:0-7\n")
        self.arrange(package="{cpu}")

    def arrange(self, **neighbours):
        """Makes up which CPUs share a `package` or a `die`."""
        for cpu in (0, 1):
            (self.dir / f"cpus/cpu{cpu}/topology").mkdir(parents=True, exist_ok=True)
            for level, cpus in neighbours.items():
                self.write(f"cpus/cpu{cpu}/topology/{level}_cpus_list", cpus.format(cpu=cpu))

    def stat(self, *arguments, **options):
        script = (f"mount --bind . {DEVICES} && mount --bind cpus/cpu0 {CPUS}/cpu0 && "
                  f'mount --bind cpus/cpu1 {CPUS}/cpu1 && exec "$@"')
        return self.execute("unshare", "-m", "sh", "-c", script,
                            "sh", ticktally_path(), "stat", *arguments, **options).stderr

    def rows(self, *flags, events=f"{NODE},{CACHE},{NORTHBRIDGE}"):
        text = self.stat("-j", *flags, "-e", events, "--", *NAP)
        return [json.loads(line) for line in text.splitlines() if line.startswith("{")]

    def units(self, *flags, **options):
        """How many nodes or caches each event's count is the sum of."""
        rows = self.rows(*flags, **options)
        for row in rows:
            self.assertEqual(row["pcnt-running"], 100, row)
            self.assertAlmostEqual(float(row["counter-value"]) * 1e6 / row["event-runtime"], 1,
                                   delta=0.1)
        least = min(float(row["counter-value"]) for row in rows)
        self.assertGreater(least, 190)
        return {row["event"]: round(float(row["counter-value"]) / least) for row in rows}

    def test_each_node_and_cache_is_added_once(self):
        for flags in (("-a",), ("-C", "0,1"), ("-a", "-r", "2")):
            self.assertEqual(self.units(*flags), {NODE: 1, CACHE: 2, NORTHBRIDGE: 1}, flags)

    def test_a_group_is_opened_on_its_own_cpus(self):
        self.assertEqual(self.units("-a", events=f"{{{NORTHBRIDGE},amd_nb/config=0/}},{CACHE}"),
                         {NORTHBRIDGE: 1, "amd_nb/config=0/": 1, CACHE: 2})

    def test_chosen_cpus_count_the_units_that_they_stand_for(self):
        self.assertEqual(self.units("-C", "1", events=f"{CACHE},{NORTHBRIDGE}"),
                         {CACHE: 1, NORTHBRIDGE: 1})

    def test_any_cpu_of_a_unit_stands_for_it_once(self):
        self.arrange(package="0-1", die="{cpu}")
        for cpus, caches in (("0", 1), ("1", 1), ("1,0,1", 2)):
            self.assertEqual(self.units("-C", cpus), {NODE: 1, CACHE: caches, NORTHBRIDGE: 1}, cpus)

    def test_rows_by_cpu_hold_each_unit_once(self):
        counted = [(row["event"], int(row["cpu"])) for row in self.rows("-a", "-A")
                   if not row["counter-value"].startswith("<")]
        self.assertEqual(counted, [(NODE, 0), (CACHE, 0), (CACHE, 1), (NORTHBRIDGE, 1)])

    def test_intervals_add_up_to_the_run(self):
        rows = self.rows("-a", "-I", "50")
        for event, units in ((NODE, 1), (CACHE, 2), (NORTHBRIDGE, 1)):
            total = sum(float(row["counter-value"]) for row in rows if row["event"] == event)
            self.assertEqual(round(total / 1e3 / rows[-1]["interval"]), units, event)

    def test_a_cpu_that_stands_for_no_unit_is_told_one_that_does(self):
        self.assertIn("one CPU of each node or cache, such as CPU 1",
                      self.stat("-C", "0", "-e", NORTHBRIDGE, "true", status=125))

    def test_a_command_alone_is_told_to_count_on_cpus(self):
        # Not event 0: a task's clock is read without opening an event.
        self.assertRegex(self.stat("-e", "amd_df/event=9/", "true", status=125),
                         r"(?s)whole node or cache.*stat -a")
