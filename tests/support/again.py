"""again.py PROGRAM: gives a cmocka program TICKTALLY_ATTEMPTS runs, while only assertions fail."""

import os
import re
import subprocess
import sys

# cmocka catches the signal of a crash, and calls it an exception.
FAULT = re.compile(rb"Sanitizer|runtime error:|failed with exception")

for _ in range(int(os.environ.get("TICKTALLY_ATTEMPTS", 1))):
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    sys.stdout.buffer.write(done.stdout)
    if done.returncode <= 0 or b"[  FAILED  ]" not in done.stdout or FAULT.search(done.stdout):
        break
sys.exit(done.returncode if done.returncode >= 0 else 128 - done.returncode)
