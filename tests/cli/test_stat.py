"""`stat`: its counts, its targets, perf's formats, and how it ends."""

import errno
import json
import os
import re
import signal
import subprocess

from support import Case, ticktally_path

KEYS = ["counter-value", "unit", "event", "event-runtime", "pcnt-running", "metric-value",
        "metric-unit"]
DEFAULTS = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles",
            "instructions", "branches", "branch-misses"]


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def values(text):
    return {row["event"]: row["counter-value"] for row in objects(text)}


def columns(text, separator=","):
    return [line.split(separator) for line in text.splitlines()]


class Stat(Case):
    def stat(self, *arguments, **options):
        return self.ticktally("stat", *arguments, **options).stderr

    def denied(self, *arguments, **options):
        return self.execute(self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "stat",
                            *arguments, **options)

    def start_stat(self, *arguments, **options):
        return self.start("env", "--default-signal", ticktally_path(), "stat", *arguments,
                          **options)

    def require_cpus(self):
        self.require_root()
        self.require_perf(True)


class Counts(Stat):
    def check_switches(self, done):
        counted = float(values(done.stderr)["context-switches"])
        self.assertGreaterEqual(counted, 995)
        self.assertAlmostEqual(counted, int(done.stdout), delta=30)

    def test_a_thousand_sleeps_are_a_thousand_switches(self):
        command = ("-j", "--", self.program("naps.c"), 1000, 0)
        self.check_switches(self.ticktally("stat", *command))
        self.check_switches(self.ticktally("stat", *command, privileged=True))
        self.check_switches(self.denied(*command))

    def test_the_text_has_times_and_peak_memory(self):
        text = self.stat(self.program("naps.c"), 1, 64)
        self.assertRegex(text, r"\d\.\d\d msec task-clock +# +\d\.\d{3} CPUs utilized\n")
        for phrase in ("time elapsed", "user", "sys"):
            self.assertRegex(text, rf"\d\.\d{{9}} seconds {phrase}\n")
        peak = int(re.search(r"([\d,]+) KiB peak memory", text)[1].replace(",", ""))
        self.assertTrue(64 << 10 <= peak < 128 << 10, peak)

    def test_the_default_and_detailed_sets_are_perfs(self):
        for flags, count in (((), 8), (("-d",), 12), (("-dd",), 18), (("-d", "-ddd"), 20)):
            names = [name.split(":")[0] for name in values(self.stat("-j", *flags, "true"))]
            self.assertEqual((names[:8], len(names)), (DEFAULTS, count))

    def test_events_add_up_in_order(self):
        text = self.stat("-j", "-e", "page-faults, task-clock", "--event=minor-faults", "true")
        self.assertEqual(list(values(text)), ["page-faults", "task-clock", "minor-faults"])

    def test_what_cannot_be_counted_is_never_zero_and_is_explained_once(self):
        self.assertEqual(values(self.denied("-j", "true").stderr)["cycles"], "<not supported>")
        text = self.denied("-d", "true").stderr
        self.assertNotRegex(text, r"\d +(cycles|instructions)")
        self.assertEqual(len(re.findall(r"note: .*cycles.*LLC-loads.*\n hint: ", text)), 1, text)

    def test_a_named_event_that_is_refused_gets_its_remedy(self):
        for flags in ((), ("-x,",)):
            text = self.denied(*flags, "-e", "cs,alignment-faults", "true").stderr
            self.assertRegex(text, "<not supported>.*alignment-faults")
            self.assertRegex(text, "hint: .*(seccomp|container|paranoid)")

    def test_with_nothing_to_count_the_command_does_not_run(self):
        self.assertIn("hint:", self.denied("-e", "cycles", "touch", "ran", status=125).stderr)
        self.assertFalse((self.dir / "ran").exists())


class Formats(Stat):
    def test_columns_and_keys_in_every_combination(self):
        for mode in range(8):
            repeats, intervals, each_cpu = mode & 1, mode & 2, mode & 4
            flags = ["-e", "task-clock", *["-r2"] * bool(repeats), *["-I1000"] * bool(intervals),
                     *["-aA"] * bool(each_cpu), "true"]
            with self.subTest(flags=flags):
                if each_cpu:
                    self.require_cpus()
                pattern = (r" +\d\.\d{9};" * bool(intervals) + r"CPU\d+;" * bool(each_cpu)
                           + r"\d+\.\d\d;msec;task-clock;" + r"\d+\.\d\d%;" * bool(repeats)
                           + r"\d+;100\.00;\d+\.\d{3};CPUs utilized\n")
                options = {"privileged": bool(each_cpu), "env": {"LC_ALL": "de_DE.UTF-8"}}
                self.assertRegex(self.stat("-x;", *flags, **options), rf"\A({pattern})+\Z")
                keys = (["interval"] * bool(intervals) + ["cpu"] * bool(each_cpu) + KEYS[:3]
                        + ["variance"] * bool(repeats) + KEYS[3:])
                rows = objects(self.stat("-j", *flags, **options))
                self.assertEqual({tuple(row) for row in rows}, {tuple(keys)})

    def test_a_separator_in_a_name_adds_no_column(self):
        [row] = columns(self.stat("-x-", "-e", "page-faults", "true"), "-")
        self.assertEqual((len(row), row[2]), (7, r"page\x2dfaults"))
        self.assertEqual(len(columns(self.stat("-x", r"\t", "-e", "cs", "true"), "\t")[0]), 7)

    def test_a_command_stays_text(self):
        self.assertIn(r"for 'true a\x1b[31m\x0a'", self.stat("true", "a\033[31m\n"))

    def test_output_files(self):
        self.assertEqual(self.stat("-x,", "-o", "out", "-e", "cs", "true"), "")
        self.assertRegex((self.dir / "out").read_text(), r"\A# started on .*\n\n\d+,,cs,.*\n\Z")
        self.stat("-j", "-o", "out", "-e", "cs", "true")
        self.stat("-j", "-o", "out", "--append", "-e", "cs", "true")
        self.stat("-j", "-o", "out", "-e", "no-such-event", "true", status=125)
        self.assertEqual(len(objects((self.dir / "out").read_text())), 2)
        self.assertIn("cannot write", self.stat("-o", "/dev/full", "true", status=125))
        self.stat("-o", "missing/out", "touch", "ran", status=125)
        self.assertFalse((self.dir / "ran").exists())

    def test_intervals_add_up_to_the_whole(self):
        done = self.ticktally("stat", "-j", "-I", "10", "-e", "cs", self.program("naps.c"), 1000, 0)
        rows = objects(done.stderr)
        self.assertAlmostEqual(sum(float(row["counter-value"]) for row in rows), int(done.stdout),
                               delta=30)
        times = [row["interval"] for row in rows]
        self.assertEqual(times, sorted(set(times)))

    def test_repeats_give_the_mean_and_its_error(self):
        self.program("naps.c")
        script = "test -e once && exec ./naps 1500 0; : >once; exec ./naps 500 0"
        [row] = objects(self.stat("-j", "-r2", "-e", "cs", "sh", "-c", script))
        mean = float(row["counter-value"])
        self.assertTrue(995 <= mean < 1400, mean)
        self.assertAlmostEqual(row["variance"], 50, delta=15)


class Targets(Stat):
    def setUp(self):
        super().setUp()
        self.naps = self.program("naps.c")

    def sleeper(self):
        return self.start(self.naps, 300, 0, stdin=subprocess.PIPE)

    def test_processes_and_threads_are_counted_until_they_end(self):
        self.require_perf()
        for flag in ("-p", "-t"):
            with self.subTest(flag=flag):
                first, second = self.sleeper(), self.sleeper()
                stat = self.start_stat("-j", "-I20", "-e", "cs", "-o", flag[1], flag,
                                       f"{first.pid}, {second.pid},{first.pid}")
                path = self.dir / flag[1]
                self.wait_until(lambda: path.exists() and path.read_text(), "an interval")
                switches = int(self.finish(first).stdout) + int(self.finish(second).stdout)
                self.finish(stat)
                counted = sum(float(row["counter-value"]) for row in objects(path.read_text()))
                self.assertAlmostEqual(counted, switches, delta=60)

    def test_faults_outlast_the_target(self):
        self.require_perf()
        for flag in ("-p", "-t"):
            with self.subTest(flag=flag):
                target = self.start(self.naps, 1, 1, stdin=subprocess.PIPE)
                # The command is the timer: it runs from the start of counting until it is told.
                stat = self.start_stat("-j", "-e", "page-faults", flag, target.pid, "sh", "-c",
                                       f": >begun{flag}; cat", stdin=subprocess.PIPE)
                self.wait_until((self.dir / f"begun{flag}").exists, "the counting")
                self.finish(target)
                [row] = objects(self.finish(stat).stderr)
                self.assertRegex(row["event"], "^page-faults(:u)?$")
                pages = (1 << 20) // os.sysconf("SC_PAGESIZE")
                self.assertTrue(pages <= float(row["counter-value"]) < pages + 200, row)

    def test_the_ticks_of_reaped_children_do_not_outrun_the_cpus(self):
        parent = self.start("sh", "-c", "while :; do sh -c 'env true; env true'; done")
        for _ in range(20):
            [row] = objects(self.denied("-j", "-e", "task-clock", "-p", parent.pid, "true").stderr)
            self.assertLessEqual(row["metric-value"], 2 * os.sysconf("SC_NPROCESSORS_CONF"))

    def test_the_limit_on_files_is_raised_but_not_for_the_command(self):
        self.require_perf()
        pids = ",".join(str(self.sleeper().pid) for _ in range(6))
        done = self.execute("sh", "-c", 'ulimit -Sn 24; exec "$@"', "sh", ticktally_path(), "stat",
                            "-j", "-r2", "-e", "cs,alignment-faults,emulation-faults,faults:u",
                            "-p", pids, "sh", "-c", "ulimit -Sn")
        self.assertEqual(done.stdout.split(), ["24", "24"])
        self.assertNotIn("<not", done.stderr)

    def test_a_command_is_only_the_timer(self):
        text = self.stat("-e", "cs", "-p", self.sleeper().pid, self.naps, 500, 0)
        self.assertLess(int(re.search(r"([\d,]+) +cs", text)[1]), 100)
        self.assertNotIn("peak memory", text)

    def test_ctrl_c_prints_the_counts(self):
        stat = self.start_stat("-o", "out", "-p", self.sleeper().pid)
        self.wait_until((self.dir / "out").exists, "the output")
        stat.send_signal(signal.SIGINT)
        self.finish(stat)
        self.assertIn("seconds time elapsed", (self.dir / "out").read_text())

    def test_counting_stops_after_a_count_or_a_timeout(self):
        target = ("-j", "-e", "cs", "-p", self.sleeper().pid)
        self.assertEqual(len(objects(self.stat(*target, "-I5", "--interval-count", "3"))), 3)
        self.assertEqual(len(objects(self.stat(*target, "--timeout", "10"))), 1)
        self.assertIn("time elapsed", self.stat("--timeout", "20ms", "sleep", "1000", status=143))

    def test_each_cpu_is_counted_once(self):
        self.require_cpus()
        cpu = min(os.sched_getaffinity(0))
        flags = ("-j", "-A", "-e", "cpu-clock", "true")
        rows = objects(self.stat("-C", f"{cpu},{cpu}", *flags, privileged=True))
        self.assertEqual([row["cpu"] for row in rows], [str(cpu)])
        self.assertEqual(len(objects(self.stat("-a", *flags, privileged=True))), os.cpu_count())


class Endings(Stat):
    def test_no_events_leaves_times_and_memory(self):
        text = self.stat("-n", "true")
        self.assertRegex(text, "(?s)time elapsed.*peak memory")
        self.assertNotIn("task-clock", text)

    def test_exit_codes(self):
        self.assertIn("exited with code 3", self.stat("sh", "-c", "exit 3", status=3))
        text = self.stat("sh", "-c", "ulimit -c 0; kill -SEGV $$", status=139)
        self.assertRegex(text, r"(?s)task-clock.*sh was killed by signal 11 \(Segmentation")
        self.assertNotIn("task-clock", self.stat("no-such-command", status=127))
        self.stat(self.write("plain", ""), status=126)

    def test_a_failing_run_stops_the_repeats(self):
        text = self.stat("-r9", "sh", "-c", "echo >>runs; test $(wc -l <runs) -lt 3", status=1)
        self.assertRegex(text, r"(?s)\(2 runs\).*stopped at run 3 of 9")
        self.assertEqual((self.dir / "runs").read_text(), "\n" * 3)

    def test_ctrl_c_stops_the_repeats(self):
        stat = self.start_stat("-r", "1000000", "sh", "-c", "echo >>runs")
        runs = self.dir / "runs"
        self.wait_until(lambda: runs.exists() and runs.stat().st_size > 2, "three runs")
        os.killpg(stat.pid, signal.SIGINT)
        self.assertRegex(self.finish(stat, 130).stderr, r"(?s)\(\d+ runs\).*stopped at run")

    def test_bad_arguments_get_a_remedy(self):
        for line in ("", "-A true", "-p x", "-p 0", "-p 1, -a", "-t 2147483647", "-C 4000 true",
                     "-C 1-0 true", "-I 0 true", "-r x true", "-r2 -a", "-j -x, true",
                     "--interval-count 2 true", "-e page-fault5 true", "-n -d true",
                     "--log-fd 77 true"):
            with self.subTest(line=line):
                self.assertIn("hint:", self.stat(*line.split(), status=125))
