"""Runs one test module. Exits 77, which CTest shows as a skip, when every test was skipped."""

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


module = Path(sys.argv[1])
sys.path.insert(0, str(module.parent))
result = unittest.main(module.stem, argv=sys.argv[1:], testRunner=Runner, verbosity=2,
                       exit=False).result
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
sys.exit(77 if result.skipped and not result.passed else 0)
