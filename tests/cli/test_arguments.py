"""The command line's frame: help, suggestions, spellings and exit codes."""

import os
import shlex

from support import ticktally_path
from support.made_up import MadeUpCase, samples


class Arguments(MadeUpCase):
    def test_help(self):
        overview = self.ticktally("--help").stdout
        self.assertEqual(self.refusal(), overview)
        for command in ("record", "report", "info", "export"):
            self.assertRegex(overview, rf"\n  {command} +\w")
            text = self.ticktally("help", command).stdout
            self.assertIn(f"ticktally {command} [OPTIONS]", text)
            self.assertEqual(self.ticktally(command, "-h").stdout, text)
            narrow = self.on_terminal(command, "--help", columns=40, env={"NO_COLOR": "1"})
            self.assertLessEqual(max(map(len, narrow.split("\n"))), 40)
        self.assertRegex(self.ticktally("--version").stdout, r"^ticktally \d+\.\d+\.\d+\n$")

    def test_mistakes_get_a_remedy(self):
        self.make(samples(1, "main"))
        for line, remedy in (("reprot", "`ticktally report`"), ("xyzzy", "`ticktally help`"),
                             ("report --tre", "--tree?"), ("report -json", "--json?"),
                             ("report -tree", "--tree?"), ("report --by threads", "mean thread?"),
                             ("report --by", "needs a value"), ("report --json=1", "no value"),
                             ("report a b", "expect 'b'"), ("report -n 1.5", "whole number"),
                             ("report -n -1", "whole number"),
                             ("report --tree --by line", "one of"),
                             ("report --tree --threshold 101", "0 to 100"),
                             ("export --format fold", "mean folded?")):
            self.assertIn(remedy, self.refusal(*line.split()))
        self.assertIn("--output?", self.ticktally("record", "--outptu", "x", status=125).stderr)

    def test_habits_from_perf_get_their_counterpart(self):
        for line, remedy in (("record -g true", "always recorded"),
                             ("record --call-graph=dwarf true", "always recorded"),
                             ("report -i perf.data", "name alone"), ("report -g", "--tree"),
                             ("annotate --stdio", "leave it out"), ("script", "--format script"),
                             ("stat -g true", "--help"), ("report -index", "--help")):
            self.assertIn(remedy, self.ticktally(*line.split(), status=None).stderr)

    def test_spellings_agree(self):
        self.make(samples(2, "main a") + samples(1, "main b"), "-x")
        expected = self.report("--by", "line", "--limit", "1000", "--", "-x").split("\n")[1:]
        for line in ("./-x --by=LINE -n1k", "--BY ' line ' ./-x -n=1,000",
                     "-n 1 ./-x --by line -n 0"):
            self.assertEqual(self.report(*shlex.split(line)).split("\n")[1:], expected)

    def test_a_closed_pipe_is_quiet(self):
        self.make(samples(1, "main"))
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for sigpipe_kills in (True, False):
            done = self.execute(ticktally_path(), "report", stdout=writer, status=None,
                                restore_signals=sigpipe_kills)
            self.assertEqual((done.returncode, done.stderr), (-13 if sigpipe_kills else 0, ""))

    def test_the_summary_gives_a_command_that_works(self):
        program = self.program("spin.c")
        for name in ("it's a $file", "-dash", "odd\x1b\udcff"):
            summary = self.record(program, "60", flags=("-o", name)).stderr
            self.assertRegex(summary, r"% .* spin ")
            self.assertTrue(summary.replace("\n", "").isprintable())
            command = summary.split("Next: ticktally")[1].split("\n")[0]
            done = self.execute("bash", "-c", f'"$0"{command}', ticktally_path())
            self.assertIn("spin", done.stdout)
