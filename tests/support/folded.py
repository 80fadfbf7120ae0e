"""Reads `export --format folded`."""

from typing import NamedTuple


class Stack(NamedTuple):
    thread: str
    frames: tuple  # Outermost first, without the thread and the [cut] mark.
    cut: bool
    count: int
    text: str  # The whole line but its count.


def parse_folded(output):
    stacks = []
    for line in output.split("\n")[:-1]:
        text, count = line.rsplit(" ", 1)
        thread, *frames = text.split(";")
        cut = frames[:1] == ["[cut]"]
        stacks.append(Stack(thread, tuple(frames[cut:]), cut, int(count), text))
    return stacks


def total(stacks):
    return sum(stack.count for stack in stacks)


def describe(stacks, limit=8):
    """The heaviest stacks, shortened, for a failure's message."""
    lines = []
    for stack in sorted(stacks, key=lambda stack: -stack.count)[:limit]:
        text = stack.text
        if len(text) > 400:
            text = f"{text[:200]} ...({len(stack.frames)} frames)... {text[-200:]}"
        lines.append(f"{stack.count:7} {text}")
    return "\n".join(lines)
