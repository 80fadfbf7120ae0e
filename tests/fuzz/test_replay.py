"""Each fuzz target takes its seeds, and the inputs in findings/ that once broke it."""

import shutil
from pathlib import Path

from seeds import MAKERS, write_seeds
from support import Case
from support.case import reachable_copy
from support.fixtures import BUILD

FINDINGS = Path(__file__).parent / "findings"


class Replay(Case):
    def test_seeds_are_accepted_and_past_findings_do_no_harm(self):
        replay = reachable_copy(BUILD / "tests" / "fuzz" / "fuzz-replay")
        for target in MAKERS:
            with self.subTest(target):
                home = self.dir / target
                seeds = write_seeds(target, home / "seeds", home / "workshop")
                findings = [shutil.copy(path, home) for path in FINDINGS.glob(f"{target}/*")]
                (home / "scratch").mkdir()
                for path in (home, *home.rglob("*")):
                    self.give(path)
                done = self.execute(replay, target, home / "scratch", *seeds, *findings)
                self.assertEqual(set(map(str, seeds)) - set(done.stdout.splitlines()), set())
