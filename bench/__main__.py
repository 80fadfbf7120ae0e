"""./dev bench [SUITE] [--only NAME...] [--quick]"""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from . import (annotate, count, diff, merge, off_cpu, overflow, perf_data, rates, record, regions,
               running, scale, top, tracer)
from .process import CPUS, Failure
from .session import Session, workload_names
from .table import Result

SUITES: dict[str, Mapping[str, Callable[[Session], Result]]] = {
    "record": record.MEASURES, "count": count.MEASURES, "regions": regions.MEASURES,
    "self": overflow.MEASURES, "running": running.MEASURES, "off-cpu": off_cpu.MEASURES,
    "rates": rates.MEASURES, "tracer": tracer.MEASURES, "perf-data": perf_data.MEASURES,
    "merge": merge.MEASURES, "top": top.MEASURES, "annotate": annotate.MEASURES,
    "diff": diff.MEASURES, "scale": scale.MEASURES}


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{CPUS} CPUs of {model[1] if model else platform.machine()}, "
            f"Linux {platform.release()}, as {'root' if os.geteuid() == 0 else 'an ordinary user'}"
            f", load average {os.getloadavg()[0]:.1f}.")


def main() -> int:
    known = "; ".join(f"{suite} measures {', '.join(names)}" for suite, names in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measures ticktally beside its peers.",
        epilog=f"{known}. The workloads are {', '.join(workload_names())}.")
    parser.add_argument("suite", nargs="?", choices=SUITES, type=str.lower)
    parser.add_argument("--only", nargs="+", action="extend", default=[], metavar="NAME",
                        help="only these measures and workloads")
    parser.add_argument("--quick", action="store_true", help="short runs, to check the harness")
    options = parser.parse_args()

    measures = [(name, measure) for suite, table in SUITES.items()
                if options.suite in (None, suite) for name, measure in table.items()]
    only = set(" ".join(options.only).lower().replace(",", " ").split())
    if unknown := only - set(workload_names()) - set(dict(measures)):
        parser.error(f"no measure or workload is named {min(unknown)}; see --help")
    workloads = [name for name in workload_names() if name in only] or workload_names()
    measures = [(name, measure) for name, measure in measures if name in only] or measures

    print(describe_machine(), *(["Quick runs: the figures mean little."] if options.quick else []),
          end="\n\n")
    status = 0
    with tempfile.TemporaryDirectory(prefix="ticktally-bench-") as directory:
        session = Session(Path(directory), tuple(workloads), options.quick)
        for name, measure in measures:
            try:
                table = measure(session)
            except Failure as failure:
                print(f"{name} could not be measured: {failure}", file=sys.stderr)
                status = 2
            else:
                print(table.markdown(), flush=True)
                status = max(status, int(table.missed()))
    return status


if __name__ == "__main__":
    sys.exit(main())
