"""`compare`: how commands are run, what is claimed, and how it ends."""

import errno
import json
import os
import pty
import signal

from support import Case, ticktally_path

SMALL = "dd if=/dev/zero of=/dev/null count=1 bs=4k"
# More than a sanitized ticktally holds, since a peak starts at the memory of the forking process.
LARGE = "dd if=/dev/zero of=/dev/null count=1 bs=32M"
ONCE = ("-r", "1", "--warmup", "0")


def metrics(entry):
    return {metric["name"]: metric for metric in entry["metrics"]}


class Running(Case):
    def test_rounds_are_interleaved_in_every_order(self):
        result = self.json("compare", "-r", "100", "--warmup", "2",
                           *(f"echo {name} >>log" for name in "abc"))
        self.assertEqual((result["rounds"], result["warmup"]), (100, 2))
        log = "".join((self.dir / "log").read_text().split())
        rounds = [log[at:at + 3] for at in range(0, len(log), 3)]
        self.assertEqual(len(rounds), 102)
        self.assertEqual(set(rounds), {"abc", "acb", "bac", "bca", "cab", "cba"})

    def test_words_are_split_as_by_a_shell(self):
        self.write("keep", '#!/bin/sh\nprintf "<%s>" "$@" >words\n', 0o755)
        for line in ("""a  'b c'\t"d 'e'" '' f\\ g""", r'''"\$ \" \n" '\$*' a#b x=y a~ \;''',
                     "é {} a\\ "):
            with self.subTest(line):
                self.execute("sh", "-c", f"./keep {line}")
                expected = (self.dir / "words").read_text()
                (self.dir / "words").unlink()
                result = self.json("compare", *ONCE, "true", f" ./keep {line}\r\n")
                self.assertFalse(result["shell"])
                self.assertEqual((self.dir / "words").read_text(), expected)

    def test_shell_syntax_brings_a_shell(self):
        for line in ("true | true", "true >x", 'true "$HOME"', "true *", "cd /", "A=b true",
                     "true ~", "true # note", "true\ntrue", "! false", "exit 0"):
            with self.subTest(line):
                self.assertTrue(self.json("compare", *ONCE, "true", line)["shell"])

    def test_output_is_discarded_and_input_is_empty(self):
        done = self.ticktally("compare", *ONCE, "--json", "cat >read", "echo 1; echo 2 >&2",
                              input="text")
        self.assertEqual((json.loads(done.stdout)["rounds"], done.stderr), (1, ""))
        self.assertEqual((self.dir / "read").read_text(), "")

    def test_a_failure_stops_it(self):
        for line, message in (("false", "exited with code 1"), ("kill -KILL $$", "signal 9"),
                              ("./absent", "not found"), ("mkdir once", "in its run 2")):
            with self.subTest(line):
                done = self.ticktally("compare", "true", line, status=2)
                self.assertIn(f"command B, `{line}`", done.stderr)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_bad_requests_run_nothing(self):
        for words, message in (
                ((), "at least two"), ((" ",), "empty"), (("echo 'a",), "quote"),
                (("true",) * 26, "at most 26"), (("true", "-r", "0"), "--runs"),
                (("true", "-r", "9", "-d", "1"), "together"),
                (("true", "-e", "page-fualts"), "no event"),
                (("true", "--metric", "cpu"), "--fail-above"),
                (("true", "--fail-above", "5", "-r", "7"), "at least 8"),
                (("true", "--fail-above", "5", "--metric", "wal-time"), "mean wall-time")):
            with self.subTest(words):
                done = self.ticktally("compare", "touch ran", *words, status=2)
                self.assertIn(message, done.stderr)
                self.assertFalse((self.dir / "ran").exists())

    def test_slow_commands_get_enough_rounds_and_progress(self):
        ours, theirs = pty.openpty()
        with open(ours, "rb", 0) as terminal:
            done = self.ticktally("compare", "--json", "-d", "1ms", "sleep 0.13", "true",
                                  stderr=theirs)
            os.close(theirs)
            shown = terminal.read(4096).decode()
        result = json.loads(done.stdout)
        self.assertIn(f"needs {result['rounds']} rounds", shown)
        self.assertIn("Comparing, round", shown)
        self.assertNotIn("too_few_rounds", done.stdout)

    def interrupted(self, after, *options, status):
        log = self.write("log", "")
        process = self.start("env", "--default-signal", ticktally_path(), "compare", "-d", "1h",
                             "--json", *options, "true",
                             f"echo >>log; test $(wc -l <log) -lt {after} || exec sleep 1000")
        self.wait_until(lambda: log.stat().st_size == after, "the last run")
        os.killpg(process.pid, signal.SIGINT)
        return self.finish(process, status)

    def test_interruption_reports_the_finished_rounds(self):
        result = json.loads(self.interrupted(12, status=0).stdout)
        self.assertEqual((result["rounds"], result["interrupted"]), (10, True))
        self.assertIn("too few", self.interrupted(3, status=2).stderr)
        done = self.interrupted(12, "--fail-above", "1000000", status=2)
        self.assertIn("not checked", done.stderr)


class Verdicts(Case):
    def test_real_differences_are_found(self):
        result = self.json("compare", "-r", "12", "-e", "Minor-Faults", "-e", "page-faults",
                           SMALL, LARGE)
        names = [metric["name"] for metric in result["commands"][0]["metrics"]]
        self.assertEqual(names.count("page-faults"), 1)
        self.assertIn("minor-faults", [name.lower() for name in names])
        memory = metrics(result["comparisons"][0])["peak-memory"]
        self.assertEqual((memory["significant"], memory["verdict"]), (True, "higher"))
        self.assertGreater(memory["difference"]["estimate"], 1 << 20)

    def test_too_few_runs_claim_nothing(self):
        for metric in self.json("compare", "-r", "3", SMALL, LARGE)["comparisons"][0]["metrics"]:
            self.assertEqual((metric["significant"], metric["verdict"], metric["percent"]["low"]),
                             (False, "too_few_rounds", None))

    def test_the_limit_fails_only_a_sure_excess(self):
        gate = ("compare", "-r", "12", "--metric", " Peak Memory", "--fail-above")
        done = self.ticktally(*gate, "10%", "--json", SMALL, SMALL, LARGE, status=1)
        self.assertTrue(json.loads(done.stdout)["fail_above"]["exceeded"])
        self.assertRegex(done.stderr, r"\Aticktally: C's peak-memory .* \+10%\n\Z")
        self.ticktally(*gate, "5000", SMALL, LARGE)
        self.ticktally(*gate, "0", LARGE, SMALL)

    def test_what_cannot_be_measured_is_no_zero_and_no_pass(self):
        words = (self.program("deny_perf.c"), errno.EPERM, ticktally_path(), "compare",
                 "-r", "10", "-e", "branches", "true", "true")
        result = json.loads(self.execute(*words, "--json").stdout)
        self.assertIsNone(metrics(result["commands"][0])["branches"]["median"])
        self.assertGreater(metrics(result["commands"][0])["page-faults"]["median"], 0)
        self.assertEqual(metrics(result["comparisons"][0])["branches"]["verdict"], "not_measured")
        self.assertRegex(self.execute(*words).stdout, r"branches +- +- +not measured")
        for metric in ("branches", "cycles"):
            self.execute(*words, "--fail-above", "5", "--metric", metric, status=2)

    def test_commands_stay_text(self):
        line = "true '`` <b>|\x1b[2J\n# x'"
        self.assertEqual(self.json("compare", *ONCE, "true", line)["commands"][1]["command"], line)
        shown = r"true '`` <b>|\x1b[2J\x0a# x'"
        self.assertIn(f"B: {shown}\n", self.ticktally("compare", *ONCE, "true", line).stdout)
        page = self.ticktally("compare", *ONCE, "--markdown", "true", line).stdout
        self.assertIn(f"- B: ``` {shown} ```\n", page)
        self.assertRegex(page, r"\n\| wall-time \| [\d.]+ \w+ \| [\d.]+ \w+ \| too few runs \|")
