"""Compiles the programs in tests/programs, once for each set of flags."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("TICKTALLY_BUILD", ROOT / "build"))
SANITIZED = os.environ.get("TICKTALLY_SANITIZED") == "1"
CACHE = Path(os.environ.get("TICKTALLY_FIXTURES", BUILD / "fixtures"))

# Optimised and without frame pointers, as distributions build. Every call keeps its frame, so
# that the true stack is the one in the source.
C_FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-fomit-frame-pointer",
           "-fno-optimize-sibling-calls", "-pthread")


def require(*tools):
    """Skips the running test unless these programs are installed."""
    for tool in tools:
        if not shutil.which(tool):
            raise unittest.SkipTest(f"{tool} is not installed; run ./dev setup")


def compiled(*sources, flags=(), compiler="gcc", base_flags=C_FLAGS):
    """The cached binary of `sources`, named like the first. They are relative to tests/programs.

    Whatever else the compiler writes, such as .dwo files, lies beside it. Do not change either.
    """
    require(compiler)
    paths = [PROGRAMS / source for source in sources]
    command = [compiler, *base_flags, *map(str, paths), *flags, "-o", paths[0].stem]
    digest = hashlib.sha256(repr(command).encode())
    for path in paths + sorted(PROGRAMS.rglob("*.h")):
        digest.update(path.read_bytes())
    directory = CACHE / digest.hexdigest()[:16]
    if not directory.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
            draft = Path(temporary, "draft")
            draft.mkdir()
            done = subprocess.run(command, cwd=draft, capture_output=True, text=True)
            if done.returncode:
                raise AssertionError(f"{' '.join(command)} failed:\n{done.stderr}")
            try:
                draft.rename(directory)
            except OSError:
                if not directory.exists():  # Otherwise a parallel test was quicker.
                    raise
    return directory / paths[0].stem
