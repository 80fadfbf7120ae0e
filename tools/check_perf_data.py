"""Opens each NAME.data in a folder, and compares its totals with NAME.expected.tsv, if any.

Usage: check_perf_data.py TICKTALLY FOLDER

That file has a heading, then a line for each event with samples: its name, samples and weight.
"""

import json
import subprocess
import sys
from pathlib import Path


def fault(command: str, recording: Path) -> str | None:
    run = subprocess.run([command, "info", "--json", recording], capture_output=True, text=True)
    if run.returncode:
        return f"exit status {run.returncode}: {run.stderr.strip()}"
    table = recording.with_suffix(".expected.tsv")
    if not table.exists():
        return None
    expected = sorted(table.read_text().splitlines()[1:])
    found = sorted(f"{event['name']}\t{event['samples']}\t{event['weight']}"
                   for event in json.loads(run.stdout)["events"] if event["samples"])
    return None if found == expected else f"expected {expected}, found {found}"


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    faults = {path: fault(sys.argv[1], path) for path in sorted(Path(sys.argv[2]).glob("*.data"))}
    for path, text in faults.items():
        if text:
            print(f"{path.name}: {text}")
    good = list(faults.values()).count(None)
    print(f"{good} of {len(faults)} are right")
    return 0 if faults and good == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
