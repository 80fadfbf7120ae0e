"""The tests' own second attempts go to failed assertions, and never to crashes."""

import sys

from support import ROOT, Case

MODULE = """
from pathlib import Path
from support import Case

class Subject(Case):
    def test_first_run_goes_wrong(self):
        with open({runs!r}, "a") as runs:
            runs.write("x")
        with self.subTest():
            if Path({runs!r}).read_text() == "x":
                self.execute("sh", "-c", "ulimit -c 0; " + {script!r})
"""
REPORT = "echo 'ERROR: AddressSanitizer: made up' >&2"


class Attempts(Case):
    privileged = True  # Others may not be able to read the checkout.

    def outcome(self, *command, attempts=3):
        """Whether it passed, and after how many runs."""
        runs = self.dir / "runs"
        runs.unlink(missing_ok=True)
        process = self.start(sys.executable, "-B", *command, env={
            "TICKTALLY_ATTEMPTS": str(attempts), "PYTHONPATH": str(ROOT / "tests")})
        process.communicate()
        return process.returncode == 0, len(runs.read_text())

    def of_module(self, script, **options):
        module = self.write("subject.py", MODULE.format(runs=str(self.dir / "runs"), script=script))
        return self.outcome("-m", "support", module, **options)

    def of_program(self, script):
        return self.outcome("-I", ROOT / "tests/support/again.py", "sh", "-c",
                            f"ulimit -c 0; printf x >>runs; grep -q xx runs && exit; "
                            f"echo '[  FAILED  ]'; {script}")

    def test_a_failed_assertion(self):
        self.assertEqual(self.of_module("exit 1"), (True, 2))
        self.assertEqual(self.of_module("exit 1", attempts=1), (False, 1))
        self.assertEqual(self.of_program("exit 1"), (True, 2))

    def test_a_crash_or_a_report(self):
        for script in ("kill -SEGV $$", f"{REPORT}; exit 1"):
            with self.subTest(script):
                self.assertEqual(self.of_module(script), (False, 1))
                self.assertEqual(self.of_program(script), (False, 1))
