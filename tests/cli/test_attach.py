"""record -p and record -a."""

import os
import resource
import signal
import subprocess
from collections import Counter

from support import Case, ticktally_path
from support.folded import total


class Running(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()
        self.crowd_path = self.program("crowd.c")

    def crowd(self, *arguments):
        process = self.start(self.crowd_path, *arguments, stdin=subprocess.PIPE, privileged=False)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def start_recorder(self, *flags, **options):
        recorder = self.start(ticktally_path(), "record", *flags, **options)
        self.assertIn("Ctrl-C", recorder.stderr.readline())
        return recorder

    def record_burst(self, process, **options):
        """Records from before the crowd is told to work until it has."""
        recorder = self.start_recorder("-p", process.pid, **options)
        self.wait_until((self.dir / "profile.tally").exists, "the recording")
        process.stdin.write("x")
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "done\n")
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)

    def assert_split(self, stacks):
        own = self.through(stacks, r"^crowd;", at_least=100)
        error = 3.5 * (0.75 * 0.25 / total(own)) ** 0.5 + 0.01
        self.assert_share(own, r";split;heavy", 0.75 - error, 0.75 + error)
        self.assert_share(own, r";split;light", 0.25 - error, 0.25 + error)
        self.assert_share(own, r"\[cut\]", 0, 0.01)


class Processes(Running):
    def test_the_split_shows_and_the_process_runs_on(self):
        process = self.crowd("split")
        self.ticktally("record", "-q", "-p", process.pid, "-d", "1")
        self.assertIsNone(process.poll())
        self.assert_split(self.folded())
        info = self.info()
        self.assertTrue(info["finished"])
        self.assertEqual(info["command"][1:], ["split"])

    def test_a_process_whose_main_thread_has_ended(self):
        process = self.crowd("headless")
        self.ticktally("record", "-q", "-p", process.pid, "-d", "1")
        self.assert_split(self.folded())

    def test_a_command_says_for_how_long_and_is_not_sampled(self):
        process = self.crowd("split")
        self.ticktally("record", "-q", "-p", process.pid, "--", "sh", "-c",
                       f"{self.program('spin.c')} 300; exit 7", status=7)
        self.assert_share(self.folded(), r"^crowd;")

    def test_several_processes_as_pgrep_prints_them_or_by_a_thread(self):
        first, second = self.crowd("split"), self.crowd("split")
        thread = max(set(os.listdir(f"/proc/{second.pid}/task")) - {str(second.pid)})
        self.ticktally("record", "-q", "-p", f" {first.pid}\r\n{thread}\n", "-p", first.pid,
                       "-d", "0.3")
        rows = self.json("report", "--by", "process")["processes"]
        self.assertCountEqual([row["pid"] for row in rows], [first.pid, second.pid])

    def test_it_ends_with_the_process(self):
        process = self.crowd("split")
        recorder = self.start_recorder("-p", process.pid)
        self.finish(process, input="")
        self.finish(recorder)
        self.assertTrue(self.info()["finished"])

    def test_threads_born_during_the_attach_are_sampled_once(self):
        lines = 16
        self.record_burst(self.crowd("births", lines))
        counts = Counter()
        for stack in self.through(self.folded(), r"^line-"):
            counts[stack.thread] += stack.count
        self.assertEqual(len(counts), lines, counts)
        # Each burns 40 ms, which a doubled event would make 80 samples.
        self.assertGreater(min(counts.values()), 25, counts)
        self.assertLess(max(counts.values()), 65, counts)

    def test_2000_threads_under_a_hard_limit_of_1024_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        self.record_burst(self.crowd("idle", 2000), preexec_fn=limit)
        self.assertGreater(len(self.json("report", "--by", "thread")["threads"]), 1900)
        self.assert_share(self.folded(), r";woken", 0.97)

    def test_refusals_name_their_cause_and_leave_no_file(self):
        for flags, cause in [(["-p", "999999999"], "there is no process 999999999"),
                             (["-p", "firefox"], "pgrep"),
                             (["-p", "1"], "another user's"),
                             (["-p", "1", "-a"], "both")]:
            with self.subTest(flags):
                self.assertIn(cause, self.ticktally("record", *flags, status=125).stderr)
                self.assertEqual(set(self.dir.iterdir()) - {self.crowd_path}, set())


class System(Running):
    privileged = True

    def setUp(self):
        super().setUp()
        self.require_root()

    def test_the_split_of_a_process_that_ran_before(self):
        process = self.crowd("split")
        self.ticktally("record", "-q", "-a", "-d", "1")
        self.assert_split(self.folded("--process", process.pid))

    def test_by_process_module_and_cpu(self):
        cpus = sorted(os.sched_getaffinity(0))[:2]
        spin = self.program("spin.c", name="roamer")
        self.ticktally("record", "-q", "-a", "--", "sh", "-c",
                       "; ".join(f"taskset -c {cpu} {spin} 150" for cpu in cpus))
        for key, rows in [("process", "processes"), ("cpu", "cpus")]:
            found = self.json("report", "--by", key, "--module", "roamer")[rows]
            self.assertEqual(len(found), len(cpus), found)
        modules = {row["name"] for row in self.json("report", "--by", "module")["modules"]}
        self.assertIn("roamer", modules)

    def test_an_ordinary_user_is_told_what_to_do(self):
        with open("/proc/sys/kernel/perf_event_paranoid") as level:
            if int(level.read()) <= 0:
                self.skipTest("anyone may record the whole system here")
        done = self.ticktally("record", "-a", "-d", "0.1", status=125, privileged=False)
        self.assertIn("perf_event_paranoid=0", done.stderr)
