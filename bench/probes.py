"""The C programs that time library calls."""

import functools
import os
from collections import defaultdict
from statistics import median

from .process import ROOT
from .session import Session, ticktally_path


def library_flags() -> list[str]:
    """For a program that links the shared libraries, and loads only those that it uses."""
    libraries = ticktally_path().parent
    return ["-D_GNU_SOURCE", f"-I{ROOT / 'include'}", f"-L{libraries}",
            f"-Wl,--as-needed,-rpath,{libraries}", "-lticktally-profile", "-lticktally"]


def papi_flags() -> list[str]:
    prefix = os.environ.get("PAPI_DIR")
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    return [*(places if prefix else []), "-lpapi"]


@functools.cache
def build_probe(session: Session, name: str) -> None:
    session.run("gcc", "-O2", ROOT / f"bench/{name}.c", "-o", name, *library_flags(),
                *papi_flags())


def median_costs(output: str) -> dict[str, float]:
    """From a probe's lines of a kind and one round's cost."""
    costs = defaultdict(list)
    for kind, cost in (line.split("\t") for line in output.splitlines() if "\t" in line):
        costs[kind].append(float(cost))
    return {kind: median(rounds) for kind, rounds in costs.items()}
