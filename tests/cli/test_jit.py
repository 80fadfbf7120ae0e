"""JIT code that a jitdump file names."""

import os
import shutil
import signal
import subprocess

from support import Case, ticktally_path
from support.case import ENVIRONMENT
from support.folded import total
from support.stacks import MAIN, only_x86_64

PHASES = {"first": "alpha", "reused": "beta", "moved": "beta", "vacated": "gamma"}
UNNAMED = r"\[jit\]\+0x[0-9a-f]+"
SCRIPT = """\
function heavy(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
function light(n) { let s = 1; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
let sum = 0;
while (process.cpuUsage().user < 700000) sum += heavy(3000000) + light(1000000);
"""


@only_x86_64
class Toy(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()
        self.program("moving_jit.c", name="toy")

    def assert_phases(self, **others):
        stacks = self.folded()
        for phase, name in (PHASES | others).items():
            inside = rf";in_{phase};(alpha|beta|gamma|delta|never|\[jit\])"
            self.assert_share(self.through(stacks, inside), rf"{MAIN}in_{phase};{name}(;|$)")
            self.through(stacks, f";in_{phase};{name};leaf", at_least=3)

    def jit_warnings(self):
        return "\n".join(text for text in self.info()["warnings"] if "[jit]" in text)

    def test_each_sample_has_the_name_of_its_time(self):
        for words in ([], ["swapped"], ["tsc"], ["wall"], ["unlink"], ["delete"], ["many"]):
            with self.subTest(words):
                self.record("./toy", *words)
                self.execute("sh", "-c", "rm -f jit-*.dump")
                self.assert_phases()
                self.assertEqual(self.jit_warnings(), "")

    def test_a_reused_address_is_unwound_by_its_new_code(self):
        self.program("moving_jit.c", flags=("-O2", "-fno-omit-frame-pointer"), name="framed")
        recorder = self.start_waiting("./framed", "bare", "late")
        self.wait_until(lambda: (self.dir / "profile.tally").exists() and total(
            [stack for stack in self.folded() if "epsilon" in stack.text]) > 30, "the samples")
        self.finish(recorder)
        self.assert_share(self.through(self.folded(), ";epsilon"), rf"{MAIN}in_bare;epsilon", 0.9)

    def test_lines_move_with_their_code(self):
        self.record("./toy")
        rows = self.json("report", "--by", "line")["lines"]
        lines = {row["line"] for row in rows if row.get("function") == "beta" and row["self"]}
        self.assertIn(11, lines)
        self.assertLessEqual(lines, {10, 11, 12})
        self.assertEqual({row.get("file") for row in rows if row.get("function") == "beta"},
                         {"toy.src"})

    def test_a_dump_that_was_cut_short_gives_no_stale_name(self):
        self.record("./toy", "cut")
        self.assert_phases(vacated=UNNAMED)
        self.assertIn("ends early", self.jit_warnings())

    def test_a_perf_map_names_what_the_dump_does_not(self):
        done = self.record("./toy", "map", status=None)
        if done.returncode == 77:
            self.skipTest("another user left a perf map with this pid")
        os.unlink(done.stdout.strip())
        self.assert_phases(mapped="delta")

    def test_another_users_leftover_map_draws_no_warning(self):
        self.require_root()
        recorder = self.start_waiting("./toy", "early")
        dump, = self.dir.glob("jit-*.dump")
        leftover = f"/tmp/perf-{dump.stem.removeprefix('jit-')}.map"
        if not os.path.lexists(leftover):
            os.mknod(leftover)
            self.addCleanup(os.unlink, leftover)
        self.finish(recorder)
        self.assertEqual(self.jit_warnings(), "")

    def test_containers_whose_files_go_with_them(self):
        confined = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-ec",
                    'mount -t tmpfs none /tmp; cp toy /tmp; cd /tmp; exec "$@"', "sh")
        self.require_tool_works(*confined, "true")
        self.record("sh", "-c", '"$@"; "$@"', "sh", *confined, "./toy", "map")
        self.assert_phases(mapped="delta")

    def test_another_time_namespace(self):
        for seconds in ("1000", "-5"):
            shifted = ("unshare", "--map-root-user", "--time", f"--monotonic={seconds}", "--fork")
            self.require_tool_works(*shifted, "true")
            self.finish(self.start_waiting(*shifted, "./toy", "late"))
            self.assert_phases()

    def test_attaching_after_the_dump_was_mapped_and_deleted(self):
        toy = self.start("./toy", "early", "unlink", stdin=subprocess.PIPE)
        toy.stdout.readline()
        recorder = self.start(ticktally_path(), "record", "-q", "-p", toy.pid)
        self.wait_until((self.dir / "profile.tally").exists, "the recording")
        self.finish(toy)
        self.finish(recorder)
        self.assert_phases()

    def test_a_killed_recording_is_named_while_its_dump_is_there(self):
        recorder = self.start_waiting("./toy", "late", "tsc")
        self.wait_until(lambda: (self.dir / "profile.tally").exists() and total(
            [stack for stack in self.folded() if "in_vacated" in stack.text]) > 30, "the samples")
        os.killpg(recorder.pid, signal.SIGKILL)
        self.finish(recorder, None)
        self.assert_phases()
        dump, = self.dir.glob("jit-*.dump")
        dump.unlink()
        os.mkfifo(dump)
        self.assert_phases(**dict.fromkeys(PHASES, UNNAMED))
        self.assertIn("not a regular file", self.jit_warnings())


@only_x86_64
class Node(Case):
    def test_functions_and_their_lines(self):
        if not shutil.which("node", path=ENVIRONMENT["PATH"]):
            self.skipTest("node is not installed")
        self.write("work.js", SCRIPT)
        self.record("node", "--perf-prof", "--no-turbo-inlining", "work.js")
        stacks = self.folded()
        own = self.through(stacks, r"(heavy|light) [^;]*work\.js[^;]*$", at_least=200)
        self.assert_share(own, r"heavy [^;]*$", 0.62, 0.88)
        self.assert_share(own, r"\[cut\]", 0, 0.01)
        self.assert_share(stacks, UNNAMED, 0, 0.01)
        if int(self.execute("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
            self.skipTest("names are right; for lines, this node writes garbage as file names")
        rows = self.json("report", "--by", "line")["lines"]
        for name, line in (("*heavy ", 1), ("*light ", 2)):
            self.assertEqual({(os.path.basename(row["file"]), row["line"]) for row in rows
                              if name in row.get("function", "")}, {("work.js", line)})
