"""Checks that each folder includes only those before it, and the command only public headers."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The order of docs/architecture.md.
LAYERS = ["base", "arch", "kernel", "event", "count", "self", "object", "source", "profile",
          "process", "unwind", "symbol", "recorder", "analysis", "export", "doctor"]
# These hold libticktally's state, so the profile library must go through its public calls.
PRIVATE_TO_LIBTICKTALLY = ["count", "self"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def home(path: Path) -> str:
    """The layer of a path relative to the root, or its top folder if it is outside src/."""
    return path.parts[1] if path.parts[0] == "src" else path.parts[0]


def may_include(folder: str) -> list[str]:
    if folder not in LAYERS:
        return [folder, "include"]
    earlier = LAYERS[:LAYERS.index(folder) + 1]
    if LAYERS.index(folder) > LAYERS.index(PRIVATE_TO_LIBTICKTALLY[-1]):
        earlier = [layer for layer in earlier if layer not in PRIVATE_TO_LIBTICKTALLY]
    return [*earlier, "include"]


def faults_in(root: Path, path: Path) -> Iterator[str]:
    folder = home(path)
    if path.parts[0] == "src" and folder not in LAYERS:
        yield f"{path}: {folder} is no layer; add it to tools/check_layers.py and cmake/"
        return
    for number, line in enumerate((root / path).read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        bases = (path.parent, Path(path.parts[0]), Path("src"))
        places = (Path(os.path.normpath(base / match[1])) for base in bases)
        header = next((place for place in places if (root / place).is_file()), None)
        if header and home(header) not in may_include(folder):
            yield f"{path}:{number}: {folder} may not include {header}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    faults = [fault for top in ("include", "src", "cli")
              for path in sorted((root / top).rglob("*.[ch]"))
              for fault in faults_in(root, path.relative_to(root))]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
