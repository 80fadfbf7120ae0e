"""Root writes in a directory of nobody's, who has planted things there."""

import fcntl
import os
import signal
import subprocess

from support import Case, ticktally_path
from support.case import NOBODY

SECRET = "root's own\n"
# Those that write in place, and those that move what is there aside.
IN_PLACE = [("stat", "-o", "@", "true"), ("stat", "--append", "-o", "@", "true"),
            ("export", "in.tally", "--format", "folded", "-o", "@"),
            ("diff", "in.tally", "in.tally", "--format", "json", "-o", "@")]
RECORDINGS = [("record", "-q", "-o", "@", "true"), ("merge", "in.tally", "-o", "@")]
COPY = ("export", "in.tally", "--format", "tally", "-o", "@")
ALL = [*IN_PLACE, *RECORDINGS, COPY]


class Writes(Case):
    privileged = True

    def setUp(self):
        self.require_root()
        super().setUp()
        self.vault = self.dir / "vault"
        self.vault.mkdir(0o700)
        self.canary = self.vault / "canary"
        self.canary.write_text(SECRET)
        self.out = self.dir / "out"
        self.record(self.program("spin.c"), 20, flags=("-q", "-o", "in.tally"))

    def plant(self, name, target):
        self.execute("ln", "-sfn", target, name, privileged=False)

    def run_to(self, command, output, **options):
        return self.ticktally(*(output if word == "@" else word for word in command), **options)

    def assert_refused(self, command, output, what):
        status = 125 if command[0] in ("record", "stat") else 2
        self.assertIn(what, self.run_to(command, output, status=status).stderr, command)

    def assert_vault_untouched(self):
        self.assertEqual(list(self.vault.iterdir()), [self.canary])
        self.assertEqual(self.canary.read_text(), SECRET)

    def test_a_symbolic_link(self):
        for target in (self.canary, self.vault / "new"):
            self.plant("out", target)
            for command in (*IN_PLACE, COPY):
                self.assert_refused(command, "out", f"a link that user {NOBODY}")
            for command in RECORDINGS:
                self.plant("out", target)
                self.plant("out.old", target)
                self.run_to(command, "out")
                self.assertFalse(self.out.is_symlink())
        self.assert_vault_untouched()

    def test_a_hard_link(self):
        os.link(self.canary, self.out)
        for command in IN_PLACE:
            self.assert_refused(command, "out", "a hard link")
        for command in (*RECORDINGS, COPY):
            self.out.unlink()
            os.link(self.canary, self.out)
            self.run_to(command, "out")
        self.assert_vault_untouched()

    def test_a_link_to_a_directory(self):
        self.plant("folder", self.vault)
        for command in (*ALL, ("record", "--rotate", "1", "-o", "@", "true")):
            self.assert_refused(command, "folder/canary", "behind a link")
        self.assert_vault_untouched()

    def test_a_directory_that_becomes_a_link_while_files_rotate(self):
        self.execute("mkdir", "folder", privileged=False)
        recorder = self.start(ticktally_path(), "record", "-q", "--rotate", "1000", "-o",
                              "folder/x", "cat", stdin=subprocess.PIPE)
        self.wait_until(lambda: list(self.dir.glob("folder/*.part")), "the first file")
        part, = self.dir.glob("folder/*.part")
        self.canary = self.canary.rename(self.vault / part.name)
        self.execute("mv", "folder", "away", privileged=False)
        self.plant("folder", self.vault)
        self.assertIn("behind a link", self.finish(recorder, 125).stderr)
        self.assert_vault_untouched()

    def test_a_pipe_and_a_lease(self):
        self.execute("mkfifo", "out", privileged=False)
        for command in ALL:
            self.assert_refused(command, "out", "pipe")
        self.addCleanup(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN))
        with open(self.write("leased", "")) as leased:
            fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            self.assert_refused(IN_PLACE[0], "leased", "holds a lease")

    def test_a_recording_does_not_go_into_a_file_that_the_user_made(self):
        with open(self.write("out", "")) as held:
            self.run_to(COPY, "out")
            self.assertEqual(held.read(), "")
        self.assertEqual((self.out.stat().st_uid, self.out.stat().st_mode & 0o777), (0, 0o600))

    def test_the_cache_is_not_behind_a_link_or_in_a_users_home(self):
        self.plant("caches", self.vault)
        for env in ({}, {"XDG_CACHE_HOME": str(self.dir / "caches")}):
            self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500", env=env)
        self.assert_vault_untouched()
        self.assertFalse((self.dir / ".cache").exists())
        self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500",
                    env={"XDG_CACHE_HOME": str(self.vault)})
        if not (self.vault / "ticktally").exists():
            self.skipTest("nothing is cached here: the kernel's symbols are hidden")

    def test_what_is_meant_still_works(self):
        (self.dir / "roots").symlink_to(self.vault)
        self.execute("mkdir", "-m", "700", "own", privileged=False)
        self.plant("users", "own")
        for command in ALL:
            for output in ("/dev/null", "roots/new", "users/new", "out", "out"):
                self.run_to(command, output)
                self.assertTrue(output == "/dev/null" or (self.dir / output).stat().st_size)
            reader, writer = os.pipe()
            os.fchown(writer, NOBODY, NOBODY)  # As under sudo, where the user's shell makes it.
            with open(reader, "rb") as pipe:
                self.run_to(command, "/dev/stdout", stdout=writer)
                self.run_to(command, f"/dev/fd/{writer}", pass_fds=[writer])
                os.close(writer)
                self.assertTrue(pipe.read())
        (self.dir / "latest").symlink_to(self.canary)
        self.run_to(IN_PLACE[2], "latest")
        self.assertIn("spin", self.canary.read_text())

    def test_a_user_writes_through_their_own_link(self):
        self.plant("out", "real")
        self.run_to(IN_PLACE[0], "out", privileged=False)
        self.assertIn("task-clock", (self.dir / "real").read_text())
