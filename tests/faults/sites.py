"""Turns the layer's log of calls into call sites, and the faults to try at each."""

import dataclasses
import errno
import os
import re
import subprocess

KERNEL_MEMORY, SHORT_COUNT = 62, 63  # As in plan.h.
NAMES = errno.errorcode | {KERNEL_MEMORY: "ENOMEM", SHORT_COUNT: "a short count"}
# A failure in one of these means something else to each caller, so the site is the caller's.
HELPERS = re.compile(r"src/(base/|kernel/(files|directory|perf|thread|memory)\.c"
                     r"|object/input\.c)")
# Full disks and exhausted limits stay so. Nothing is interrupted for ever.
CAN_LAST = {errno.ENOMEM, errno.EMFILE, errno.ENOSPC, errno.EAGAIN, SHORT_COUNT}


@dataclasses.dataclass(frozen=True, order=True)
class Fault:
    place: str
    addresses: tuple
    number: int
    nth: int
    lasting: bool

    @property
    def plan(self):
        return " ".join(map(str, (self.number, self.nth, int(self.lasting), *self.addresses)))

    def __str__(self):
        when = "from" if self.lasting else "at"
        return f"{NAMES[self.number]} {when} call {self.nth} of {self.place}"


class Sites:
    """The sites of one program. `callers` more frames tell one from another."""

    def __init__(self, program, callers):
        self.program, self.callers = program, callers
        self.frames = {}  # By address: the function, file and line, innermost first.
        self.seen = set()

    def describe(self, addresses):
        wanted = sorted(addresses - self.frames.keys())
        if not wanted:
            return
        text = subprocess.run(["addr2line", "-afie", self.program], check=True, text=True,
                              input="".join(f"{address - 1:x}\n" for address in wanted),
                              stdout=subprocess.PIPE).stdout
        for address, part in zip(wanted, re.split(r"^0x\w+\n", text, flags=re.M)[1:], strict=True):
            self.frames[address] = re.findall(r"(.*)\n(.*):([\d?]+).*\n", part)

    def site_of(self, stack):
        helpers = 0
        while helpers < len(stack) and HELPERS.search(self.frames[stack[helpers]][-1][1]):
            helpers += 1
        return stack[:helpers + 1 + self.callers]

    def place_of(self, call, site):
        return " < ".join([call] + [f"{function} ({os.path.basename(file)}:{line})"
                                    for address in site
                                    for function, file, line in self.frames[address]])

    def new_faults(self, log):
        """For each site in `log` that no earlier log had, a list of its faults."""
        calls = [(words[1], int(words[2], 0), int(words[3]), tuple(int(w, 0) for w in words[4:]))
                 for words in map(str.split, log) if words[0] == "call"]
        self.describe({address for *_, stack in calls for address in stack})
        visits = {}
        for call, possible, count, stack in calls:
            key = (self.site_of(stack), call, possible)
            if key not in self.seen:
                visits[key] = max(visits.get(key, 0), count)
        self.seen |= visits.keys()
        return [[Fault(self.place_of(call, site), site, number, nth, lasting)
                 for number in range(64) if possible >> number & 1
                 for nth, lasting in sorted({(1, False), (count, False), (1, number in CAN_LAST)})]
                for (site, call, possible), count in sorted(visits.items())]
