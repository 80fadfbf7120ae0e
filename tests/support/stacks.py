"""What the true stacks of the programs in tests/programs look like."""

import platform
import re
import unittest

# libc's own frames have other names, or none, without its debug file.
MAIN = r"^[^;]*;_start;(?:[^;]*libc[^;]*;){1,3}main;"
THREAD = r"^[^;]*;[^;]*(?:clone|thread_start|libc)[^;]*;(?:start_thread|libc[^;]*);"
SIGNAL_RETURN = "[^;]+"
CUT = r"^[^;]*;\[cut\]"

only_x86_64 = unittest.skipUnless(platform.machine() == "x86_64", "the program is for x86-64")


def right_or_cut(root, path):
    """A pattern for the stack `root` + `path`, or an honest inner part of it."""
    frames = path.split(";")
    tails = "|".join(re.escape(";".join(frames[i:])) for i in range(len(frames)))
    return rf"{root}{re.escape(path)}$|{CUT};(?:(?:[^;]*libc[^;]*;)*main;)?(?:{tails})$"


def has_wrong_caller(stack):
    """See programs/callers.c."""
    route = stack.frames[-1].removeprefix("leaf_")
    seen = "".join(re.findall(r";caller_([ab])", stack.text))
    return not route.endswith(seen) if stack.cut else seen != route
