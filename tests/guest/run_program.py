"""run_program.py PROGRAM: runs a test program in the guest, as root and as an ordinary user."""

import sys
from pathlib import Path

from support.case import NOBODY
from support.guest import Job, boot

program = Path(sys.argv[1])
jobs = [Job((program.name,), user) for user in (NOBODY, 0)]
verdicts = boot({program.name: program}, jobs)
for job, verdict in zip(jobs, verdicts):
    print(f"{verdict.output}{program.name} exited {verdict.status} as user {job.user}")
statuses = {verdict.status for verdict in verdicts}
sys.exit(77 if statuses == {77} else 0 if statuses <= {0, 77} else 1)
