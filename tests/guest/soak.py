"""soak.py PROGRAM CALLBACKS: runs the scenarios' race by EBB in the guest, at that length."""

import sys
from pathlib import Path

from support.guest import Job, boot

program, callbacks = Path(sys.argv[1]), sys.argv[2]
job = Job((f"TICKTALLY_RACE_CALLBACKS={callbacks}", program.name, "race*ebb*"))
(verdict,) = boot({program.name: program}, [job], timeout=3600)
print(verdict.output)
sys.exit(verdict.status or f"{callbacks} callbacks" not in verdict.output)
