"""Wherever the recorder is killed, or its file is cut, all that was complete opens."""

import collections
import concurrent.futures
import errno
import json
import os
import random
import signal
import subprocess
from typing import NamedTuple

from support import Case, ticktally_path
from support.case import PATIENCE
from support.chunks import FILE_HEADER_SIZE, is_finished, sample_count, whole_chunks

KILLS = int(os.environ.get("TICKTALLY_KILLS", 200))
SEED = int(os.environ.get("TICKTALLY_SEED", 1))
AT_ONCE = 6  # Most of the time, they sleep.
EARLIER = b"an earlier recording"
ROTATE = ("--rotate", "0.1", "--keep", "2")


class Moment(NamedTuple):
    """See programs/assassin.c. The count and the amount are drawn from these ranges."""
    trigger: str
    count: tuple = (1, 1)
    amount: tuple = (0, 0)
    flags: tuple = ()
    lingers: bool = True  # The program does not end before the kill.
    only_traced: bool = False


MOMENTS = (
    Moment("start", amount=(0, 4000)),
    Moment("start", amount=(0, 600_000)),
    # The steps of replacing an earlier recording.
    Moment("unlinkat"),
    Moment("renameat"),
    Moment("linkat"),
    Moment("linkat", amount=(1, 300)),
    # Within the header, the first tables, the samples and the names.
    Moment("write", count=(1, 3), amount=(0, 1000)),
    Moment("write", count=(3, 4), amount=(0, 1000), lingers=False),
    # Naming follows the program's end.
    Moment("wait4", amount=(0, 3000), lingers=False),
    Moment("start", amount=(90_000, 330_000), flags=ROTATE),
    Moment("linkat", count=(2, 4), amount=(0, 2000), flags=ROTATE),
    Moment("write", count=(3, 10), amount=(0, 1000), flags=ROTATE),
    Moment("renameat", count=(1, 3), flags=ROTATE),
    # While the program is held for a sample.
    Moment("ptrace", count=(1, 6), only_traced=True),
)


class Salvage(Case):
    def setUp(self):
        super().setUp()
        # Static, as naming the C library's frames would take most of the time.
        self.spin = self.program("spin.c", flags=("-static",))

    def salvage(self, path):
        """Checks the report against the file's whole chunks. Returns what kind of file it is."""
        data = path.read_bytes()
        chunks = whole_chunks(data)
        report = json.loads(self.ticktally("report", "--json", path).stdout)
        self.assertEqual(report["samples"], sample_count(chunks))
        self.assertEqual(report["finished"], is_finished(chunks))
        names = [row["name"] for row in report["functions"]]
        self.assertFalse([name for name in names if name.startswith("spin+0x")])
        if report["finished"]:
            return "finished"
        self.assertTrue(report["notes"], "nothing says that it is unfinished")
        torn = len(data) > (chunks[-1].end if chunks else FILE_HEADER_SIZE)
        return ("torn, " if torn else "") + ("named" if "spin" in names else "without spin")


class Kills(Salvage):
    def kill(self, folder, wrapper, moment, orders):
        self.give(self.write(folder / "profile.tally", EARLIER).parent)
        self.write(folder / "profile.tally.old", "the one before that")
        recorder = self.start(*wrapper, "env", f"LD_PRELOAD={self.assassin}", f"KILL_AT={orders}",
                              ticktally_path(), "record", "-q", *moment.flags, "--", self.spin,
                              40 if moment.only_traced else 12, 0, cwd=folder,
                              stdin=subprocess.PIPE if moment.lingers else subprocess.DEVNULL)
        self.await_end(recorder, PATIENCE / 4)
        # The output ends only when the program does, which a stopped one never would.
        output = self.finish(recorder, -signal.SIGKILL).stdout

        earlier = [path for path in folder.iterdir() if path.read_bytes() == EARLIER]
        self.assertEqual(len(earlier), 1, "the earlier recording is lost")
        if moment.flags:
            new = list(folder.glob("profile.2*"))
        else:
            new = [path for path in folder.glob("profile.tally") if path not in earlier]
        if new:
            self.assertEqual(output, "waiting\n", "the program did not run on")
        kinds = [self.salvage(path) for path in new]
        for path, kind in zip(new, kinds):
            if moment.flags and path.suffix == ".tally":
                self.assertEqual(kind, "finished", path.name)
        return kinds or ["no file"]

    def kill_often(self, count, moments, *wrapper):
        self.assassin = self.program("assassin.c", flags=("-shared", "-fPIC"))
        draw = random.Random(f"{SEED} {len(wrapper)}").randint
        kinds = collections.Counter()
        with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
            kills = []
            for number in range(count):
                moment = moments[number % len(moments)]
                orders = f"{moment.trigger} {draw(*moment.count)} {draw(*moment.amount)}"
                folder = self.dir / str(number)
                folder.mkdir()
                kills.append((moment, orders,
                              pool.submit(self.kill, folder, wrapper, moment, orders)))
            for moment, orders, future in kills:
                with self.subTest(orders, flags=moment.flags, lingers=moment.lingers):
                    kinds.update(future.result())
        self.assertLessEqual({"no file", "named", "torn, named", "finished"}, set(kinds), kinds)

    def test_with_perf_events(self):
        self.require_perf()
        self.kill_often(KILLS * 3 // 5, [moment for moment in MOMENTS if not moment.only_traced])

    def test_with_ptrace(self):
        deny = (self.program("deny_perf.c"), errno.EPERM)
        self.require_tool_works(*deny, ticktally_path(), "record", "-q", "--", "true")
        self.kill_often(KILLS * 2 // 5, MOMENTS, *deny)


class Cuts(Salvage):
    def test_at_around_and_inside_every_chunk(self):
        # unit/file_damage_test cuts made-up data at every byte; this needs real names.
        self.record("sh", "-c", "./spin 40; sleep 0.6; ./spin 40; sleep 0")
        data = (self.dir / "profile.tally").read_bytes()
        draw = random.Random(SEED).randrange
        kinds = collections.Counter()
        for chunk in whole_chunks(data):
            for size in (chunk.start, chunk.start + 1, draw(chunk.start, chunk.end), chunk.end - 1):
                with self.subTest(kind=chunk.kind, start=chunk.start, size=size):
                    kinds[self.salvage(self.write("cut.tally", data[:size]))] += 1
        self.assertEqual(set(kinds), {"named", "torn, named", "without spin", "torn, without spin"})
