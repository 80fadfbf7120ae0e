"""The measured command is left alone, and the recording lands where it should."""

import stat
import subprocess

from support import Case, ticktally_path
from support.case import PATIENCE
from support.folded import total
from support.stacks import MAIN


class PassingThrough(Case):
    def assert_same_as_alone(self, setup, *command):
        """`setup` is the start of a command line that prepares a state and runs the rest."""
        self.require_perf()
        alone = self.execute(*setup, *command).stdout
        self.assertTrue(alone)
        recorded = self.execute(*setup, ticktally_path(), "record", "-q", "--", *command).stdout
        self.assertEqual(recorded, alone)

    def test_exit_status(self):
        for script, status in (("exit 0", 0), ("exit 3", 3), ("exit 127", 127),
                               ("kill -TERM $$", 143), ("kill -KILL $$", 137)):
            with self.subTest(script):
                self.record("sh", "-c", script, status=status)
                self.assertTrue(self.info()["finished"])
                (self.dir / "profile.tally").unlink()

    def test_an_event_may_have_spaces_and_capitals(self):
        self.record("true", flags=("-q", "-e", " Task-Clock "))
        self.assertEqual(self.info()["events"][0]["name"], "task-clock")

    def test_input_output_and_errors(self):
        done = self.record("sh", "-c", "cat; echo complaint >&2", input="one\ntwo")
        self.assertEqual((done.stdout, done.stderr), ("one\ntwo", "complaint\n"))

    def test_arguments(self):
        done = self.record("printf", "[%s]", "", "two words", "-o", "--", "*")
        self.assertEqual(done.stdout, "[][two words][-o][--][*]")

    def test_environment(self):
        self.assert_same_as_alone((), "env", "--unset=TICKTALLY_LABELS")

    def test_ignored_and_blocked_signals(self):
        for state in ("--default-signal", "--ignore-signal=INT,HUP,TERM,PIPE,CHLD,XFSZ",
                      "--block-signal=INT,TERM,CHLD,USR1"):
            with self.subTest(state):
                self.assert_same_as_alone(("env", state),
                                          "grep", "^Sig[BI]", "/proc/self/status")

    def test_open_files(self):
        for redirection in ("", "7</dev/null", "<&-", "2>&-"):
            with self.subTest(redirection):
                self.assert_same_as_alone(("sh", "-c", f'exec "$@" {redirection}', "sh"),
                                          "ls", "/proc/self/fd")
                self.assertTrue(self.info()["finished"])

    def test_limits(self):
        self.assert_same_as_alone(("prlimit", "--nofile=200:", "--memlock=4194304:"),
                                  "grep", "-E", "files|locked|file size", "/proc/self/limits")

    def test_umask_and_priority(self):
        self.assert_same_as_alone((), "sh", "-c", "umask; nice; grep Cpus_allowed /proc/$$/status")


class Output(Case):
    def test_the_summary_names_the_hot_function_on_stderr(self):
        done = self.record(self.program("spin.c", flags=("-DLEAF=hot_spot",)), 100, flags=())
        self.assertEqual(done.stdout, "")
        self.assertIn("hot_spot", done.stderr)
        self.assertIn("ticktally report", done.stderr)

    def test_every_sample_is_counted_once(self):
        self.record(self.program("spin.c"), 300)
        info = self.info()
        (event,), stacks = info["events"], info["stacks"]
        self.assertEqual((info["finished"], event["name"]), (True, "cpu-clock"))
        self.assertEqual(stacks["whole"] + stacks["inferred"] + sum(stacks["cut"].values()),
                         event["samples"])
        self.assertEqual(total(self.folded()), event["samples"])
        self.assertAlmostEqual(event["weight"] / event["samples"], 1e9 / 999, delta=2e4)
        self.assert_share(self.folded(), f"{MAIN}spin", 0.95)

    def test_the_rate_sets_the_number_of_samples(self):
        for flags, expected in ((("-F", 4000), 1200), (("-c", 2_000_000), 150)):
            with self.subTest(flags):
                self.record(self.program("spin.c"), 300, flags=flags)
                self.assertAlmostEqual(total(self.folded()), expected, delta=expected / 2)

    def test_only_the_owner_can_read_it(self):
        for _ in range(2):  # The second time it takes the place of a file that all can read.
            self.record("true", umask=0)
            path = self.dir / "profile.tally"
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
            path.chmod(0o666)

    def test_the_commands_output_stays_out_of_a_piped_recording(self):
        self.require_perf()
        self.program("spin.c")
        for output in ("-", "/dev/stdout"):
            with self.subTest(output):
                done = self.execute("sh", "-c", '"$@" | cat >profile.tally', "sh",
                                    ticktally_path(), "record", "-o", output, "--",
                                    "sh", "-c", "echo before; ./spin 100; echo after")
                self.assertEqual(done.stderr, "before\nafter\n")
                self.assertEqual(self.info()["warnings"], [])
                self.through(self.folded(), f"{MAIN}spin$")

    def test_a_process_that_outlives_the_command_is_mentioned(self):
        self.require_perf()
        recorder = self.start(ticktally_path(), "record", "-q", "--", "sh", "-c",
                              "exec 3<&0; cat <&3 & exit", stdin=subprocess.PIPE)
        recorder.wait(PATIENCE)
        self.finish(recorder)
        self.assertIn("outlived the command", "".join(self.info()["warnings"]))
        self.record("sh", "-c", "sleep 0.01 & wait")
        self.assertEqual(self.info()["warnings"], [])

    def test_the_previous_recording_is_kept(self):
        self.write("my run.tally", "previous")
        self.write("my run.tally.old", "older")
        self.record("true", flags=("-o", "my run.tally"))
        self.assertEqual((self.dir / "my run.tally.old").read_text(), "previous")
        self.assertTrue(self.info("my run.tally")["finished"])
        self.assertEqual(len(list(self.dir.iterdir())), 2)

    def test_a_command_that_fails_to_start_replaces_nothing(self):
        self.write("profile.tally", "previous")
        self.write("profile.tally.old", "older")
        self.write("text", "not executable")
        before = {path: path.read_bytes() for path in self.dir.iterdir()}
        for command, status in (("no-such-command", 127), ("./absent", 127), ("./text", 126),
                                ("/", 126)):
            with self.subTest(command):
                message = self.record(command, status=status).stderr
                self.assertIn(command, message)
                self.assertEqual("needs ./" in message, "/" not in command)
                self.assertEqual({path: path.read_bytes() for path in self.dir.iterdir()}, before)

    def test_a_bad_request_is_refused_before_the_command_runs(self):
        for flags in (("-o", "absent/x.tally"), ("-o", "/x.tally"), ("-o", "."), ("-F", "0"),
                      ("-F", "fast"), ("-F", "-5"), ("-e", "no-such-event"), ("--no-such-flag",)):
            with self.subTest(flags):
                self.assertTrue(self.record("touch", "ran", flags=flags, status=125).stderr)
                self.assertEqual(list(self.dir.iterdir()), [])
