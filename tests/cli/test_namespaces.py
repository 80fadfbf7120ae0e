"""Code under other roots, and systems on which many processes and binaries come and go."""

import os
import resource
import signal
import subprocess

from support import Case

# In there, ./app is the program with the 3:1 split. Outside, it is another.
CONFINED = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-ec",
            'mount -t tmpfs none box; cp "$0" box/app; cd box; eval "$1"')


class Containers(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()
        (self.dir / "box").mkdir()
        self.program("spin.c", flags=("-DLEAF=impostor",), name="box/app")
        self.program("crowd.c", name="crowd")
        self.require_tool_works(*CONFINED, "crowd", "true")

    def start_crowd(self):
        """Returns its pid, as we see it."""
        outer = self.start(*CONFINED, "crowd", "exec ./app split", stdin=subprocess.PIPE)
        self.assertEqual(outer.stdout.readline(), "ready\n")
        with open(f"/proc/{outer.pid}/task/{outer.pid}/children") as children:
            return int(children.read())

    def assert_split(self, *filters):
        own = self.through(self.folded(*filters), r"^app;", at_least=100)
        error = 3.5 * (0.75 * 0.25 / sum(stack.count for stack in own)) ** 0.5 + 0.01
        self.assert_share(own, r";split;heavy", 0.75 - error, 0.75 + error)
        self.assert_share(own, r";split;light", 0.25 - error, 0.25 + error)
        self.assert_share(own, r"\[cut\]", 0, 0.01)

    def test_launched(self):
        for build_id in ("sha1", "none"):
            with self.subTest(build_id):
                self.program("crowd.c", flags=(f"-Wl,--build-id={build_id}",), name="crowd")
                self.record(*CONFINED, "crowd", "sleep 1.5 | timeout 1.5 ./app split || true")
                self.assert_split()

    def test_attached_to(self):
        self.ticktally("record", "-q", "-p", self.start_crowd(), "-d", "1")
        self.assert_split()

    def test_attached_to_a_program_that_runs_from_memory(self):
        memory = os.memfd_create("app")
        self.addCleanup(os.close, memory)
        os.write(memory, (self.dir / "crowd").read_bytes())
        process = self.start(f"/proc/self/fd/{memory}", "split", pass_fds=[memory],
                             stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.ticktally("record", "-q", "-p", process.pid, "-d", "0.5")
        self.assert_share(self.folded(), ";split;(heavy|light)", 0.9)

    def test_system_wide(self):
        self.require_root()
        self.require_perf(privileged=True)
        pid = self.start_crowd()
        self.ticktally("record", "-q", "-a", "-d", "1.5", privileged=True)
        self.give(self.dir / "profile.tally")
        self.assert_split("-p", pid)

    def test_a_chroot(self):
        self.program("crowd.c", flags=("-static",), name="crowd")
        self.record(*CONFINED, "crowd", "sleep 1.5 | timeout 1.5 chroot . /app split || true")
        self.assert_split()

    def test_a_process_that_has_gone_before_the_recorder_looks(self):
        self.program("spin.c", name="brief")
        recorder = self.start_waiting(*CONFINED, "brief",
                                      "echo; read go; ./app 20; echo; read go || true")
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        self.wait_until(lambda: (self.dir / "profile.tally").exists() and any(
            stack.text.startswith("app;") for stack in self.folded()), "the samples")
        self.finish(recorder)
        self.through(self.folded(), r"^app;.*;main;spin", at_least=5)


class Multitudes(Case):
    def test_more_binaries_than_open_files(self):
        """Those that are too large to copy would each take a descriptor."""
        self.program("spin.c", name="app")
        self.execute("sh", "-c",
                     "for i in $(seq 120); do cp app app$i; truncate -s 20M app$i; done")
        limit = 64 + 4 * os.cpu_count()
        self.record("sh", "-c", "for i in $(seq 120); do ./app$i 5; done",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
        self.assertEqual([text for text in self.info()["warnings"] if "app" in text], [])
        self.through(self.folded(), r"^app1\d\d;.*;main;spin")
