"""What the end-to-end tests share.

    from support import Case

    class Spin(Case):
        def test_the_hot_function_is_named(self):
            self.record(self.program("spin.c"), "200")
            self.assert_share(self.folded(), r";main;spin$", 0.9)

Run a module with `ctest -R cli/NAME`, or some of its tests, against build/ticktally, with
`PYTHONPATH=tests python3 -m support tests/cli/test_NAME.py -k WORD`.
"""

from .case import Case, perf_refusal, ticktally_path
from .fixtures import PROGRAMS, ROOT, SANITIZED, compiled, require
from .folded import Stack, parse_folded

__all__ = ["PROGRAMS", "ROOT", "SANITIZED", "Case", "Stack", "compiled", "parse_folded",
           "perf_refusal", "require", "ticktally_path"]
