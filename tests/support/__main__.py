"""Runs one test module. Exits 77, which CTest shows as a skip, when every test was skipped.

With TICKTALLY_ATTEMPTS, a test whose assertion fails gets that many runs in all. An error, which is
what a crash, a hang or a sanitizer's report raises, allows no further run.
"""

import os
import sys
import unittest
from pathlib import Path


class Result(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed += 1


class Runner(unittest.TextTestRunner):
    resultclass = Result


def fresh_copies(failures):
    """A failure may be that of a subtest, or of several in one test."""
    tests = [getattr(test, "test_case", test) for test, _ in failures]
    return unittest.defaultTestLoader.loadTestsFromNames(dict.fromkeys(test.id() for test in tests))


def may_run_again(result):
    return result.failures and not result.errors


module = Path(sys.argv[1])
sys.path.insert(0, str(module.parent))
first = last = unittest.main(module.stem, argv=sys.argv[1:], testRunner=Runner, verbosity=2,
                             exit=False).result
for _ in range(1, int(os.environ.get("TICKTALLY_ATTEMPTS", 1))):
    if may_run_again(last):
        print("Running again what failed", file=sys.stderr)
        last = Runner(verbosity=2).run(fresh_copies(last.failures))
if not last.wasSuccessful() or not (first.testsRun or first.skipped):
    sys.exit(1)
sys.exit(77 if last.skipped and not last.passed and not first.passed else 0)
