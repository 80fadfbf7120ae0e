"""Judges stacks from any profiler by their frames alone."""

import functools
import re
import shutil
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Optional

from .process import Failure

FIRST_FUNCTION = re.compile(r"_start|_dl_start_user|start_thread|thread_start|(__GI_)?_*clone3?")
ENTRY_BYTES = 0x48  # The loader's entry code is the longest.


class Frame(NamedTuple):
    name: str
    module: str = ""
    offset: Optional[int] = None


class Stack(NamedTuple):
    frames: list[Frame]  # Outermost first.
    samples: int


def locate(module: str) -> Optional[Path]:
    """Folded stacks give only a module's base name."""
    if found := shutil.which(module):
        return Path(found)
    return next(Path("/usr/lib/gcc").glob(f"*/*/{Path(module).name}"), None)


@functools.cache
def entry_points(module: str) -> tuple[int, ...]:
    """A 64-bit program's entry as an address and as a file offset; profilers use either."""
    path = locate(module) if module and not module.startswith("[") else None
    if not path:
        return ()
    with path.open("rb") as file:
        head = file.read(4096)
    if not head.startswith(b"\x7fELF\x02"):
        return ()
    entry, table, size, count = struct.unpack_from("=24xQQ14xHH", head)
    for index in range(count):
        kind, offset, address, length = struct.unpack_from("=I4xQQ8xQ", head, table + index * size)
        if kind == 1 and address <= entry < address + length:
            return entry, entry - address + offset
    return ()


def reaches_first_frame(stack: Stack) -> bool:
    if not stack.frames:
        return False
    name, module, offset = stack.frames[0]
    return bool(FIRST_FUNCTION.fullmatch(name)) or offset is not None and any(
        0 <= offset - entry <= ENTRY_BYTES for entry in entry_points(module))


def letters(stack: Stack, prefix: str) -> str:
    """The route that a stack of tests/programs/callers.c shows in its leaf, or its callers."""
    return "".join(frame.name.removeprefix(prefix) for frame in stack.frames
                   if re.fullmatch(f"{prefix}[ab]+", frame.name))


def has_wrong_caller(stack: Stack) -> bool:
    route, seen = letters(stack, "leaf_"), letters(stack, "caller_")
    return seen != route if reaches_first_frame(stack) else not route.endswith(seen)


def percent(stacks: Iterable[Stack], passes: Callable[[Stack], bool]) -> float:
    counts = [0, 0]
    for stack in stacks:
        counts[passes(stack)] += stack.samples
    if not sum(counts):
        raise Failure("a recording has no samples to judge")
    return 100 * counts[True] / sum(counts)
