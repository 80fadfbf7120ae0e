"""Runs the fuzz targets, one after another; `./dev fuzz` builds them first."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import MAKERS, write_seeds
from support.fixtures import BUILD

PAST_FINDINGS = Path(__file__).parent / "findings"
LONGEST_INPUT = {"tally": 16384, "perf_data": 32768, "elf": 16384, "labels": 8192,
                 "expression": 256}
SECONDS_FOR_ONE_INPUT = 20
MEMORY_MIB = 2048


def fuzz(target, seconds, extra):
    """Whether it ran to the end with no finding."""
    home = BUILD.resolve() / "campaigns" / target
    corpus, findings, seeds, log = (home / name for name in ("corpus", "findings", "seeds", "log"))
    shutil.rmtree(seeds, ignore_errors=True)
    write_seeds(target, seeds, home / "workshop")
    corpus.mkdir(exist_ok=True)
    findings.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as scratch, log.open("w") as output:
        status = subprocess.run(
            [BUILD.resolve() / "tests" / "fuzz" / "fuzzer", corpus, seeds,
             *filter(Path.exists, [PAST_FINDINGS.resolve() / target]),
             f"-max_total_time={seconds}", f"-timeout={SECONDS_FOR_ONE_INPUT}",
             f"-rss_limit_mb={MEMORY_MIB}", f"-max_len={LONGEST_INPUT.get(target, 2048)}",
             f"-artifact_prefix={findings}/", "-print_final_stats=1", *extra],
            cwd=scratch, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            env=os.environ | {"FUZZ_TARGET": target, "FUZZ_SCRATCH": scratch,
                              "UBSAN_OPTIONS": "print_stacktrace=1"}).returncode
    text = log.read_text(errors="replace")
    if status:
        report = re.split(r"^#\d+\t.*\n", text, flags=re.MULTILINE)[-1].split("COVERAGE:")[0]
        print(f"{report[:6000]}\n{target}: FAILED; see {log} and {findings}", flush=True)
    else:
        runs, edges = re.findall(r"^#(\d+)\tDONE +cov: (\d+)", text, re.MULTILINE)[-1]
        print(f"{target}: {int(runs):,} inputs reached {int(edges):,} edges, with no finding",
              flush=True)
    return not status


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description="Fuzzes our parsers.")
    parser.add_argument("targets", nargs="*", metavar="TARGET",
                        help=f"{', '.join(MAKERS)}; all of them by default")
    parser.add_argument("--seconds", type=int, default=600, metavar="N",
                        help="for each target (600)")
    parser.add_argument("--coverage", action="store_true",
                        help="list in each log the functions and lines that were not reached")
    options = parser.parse_intermixed_args()
    for target in set(options.targets) - set(MAKERS):
        parser.error(f"there is no target '{target}'; choose from {', '.join(MAKERS)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    extra = ["-print_coverage=1"] * options.coverage
    passed = [fuzz(target, options.seconds, extra) for target in options.targets or MAKERS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
