"""Root records and reads for nobody, whose names and links lead into a folder of root's."""

import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

from support import Case, require, ticktally_path
from support.case import NOBODY
from support.fixtures import PROGRAMS, compiled
from support.stacks import only_x86_64

AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
CANARY = "-DLEAF=canary"


class Reads(Case):
    privileged = True

    def setUp(self):
        self.require_root()
        self.require_perf()
        require("setpriv", "objcopy")
        super().setUp()
        self.vault = self.dir / "vault"
        self.vault.mkdir(0o700)

    def as_nobody(self, *command):
        return self.execute(*command, privileged=False)

    def hide(self, name):
        """Moves a file to the vault, and gives it to root."""
        path = (self.dir / name).rename(self.vault / name)
        os.chown(path, 0, 0)
        path.chmod(0o600)
        return path

    def stacks(self, *file):
        return self.ticktally("export", *file, "--format", "folded").stdout

    def run_app(self, *command, **options):
        self.record(*AS_NOBODY, *(command or ("./app", 60)), **options)
        return self.stacks()

    def attach_to_app(self):
        """The process is certain to be there when the recorder asks whose it is."""
        app = self.start("./app", 1, 80, privileged=False, stdin=subprocess.PIPE)
        app.stdout.readline()
        (self.dir / "profile.tally").unlink(missing_ok=True)
        recorder = self.start(ticktally_path(), "record", "-qp", app.pid)
        self.wait_until((self.dir / "profile.tally").exists, "the recording")
        maps = Path(f"/proc/{recorder.pid}/maps")
        self.wait_until(lambda: str(self.dir / "app") in maps.read_text() or
                        "ticktally-binary" in maps.read_text(), "the program to be opened")
        self.finish(app)
        self.finish(recorder)
        return self.stacks()

    def strip_app(self, link="app.debug"):
        self.program("spin.c", flags=(CANARY,), name="app")
        self.write("link", link.encode().ljust(len(link) + 8 - len(link) % 4, b"\0"))
        self.as_nobody("objcopy", "--only-keep-debug", "app", "app.debug")
        self.as_nobody("objcopy", "--strip-all", "--add-section", ".gnu_debuglink=link", "app")

    def assert_read_only_when_readable(self, secret, look=None):
        """The second half shows that the first has left the guard something to refuse."""
        look = look or self.run_app
        self.assertNotIn("canary", look())
        self.vault.chmod(0o755)
        self.assertNotIn("canary", look())
        secret.chmod(0o644)
        self.assertIn("canary", look())

    def test_a_debug_file_behind_a_symbolic_link(self):
        self.strip_app()
        secret = self.hide("app.debug")
        self.as_nobody("ln", "-s", secret, "app.debug")
        self.assert_read_only_when_readable(secret)

    def test_a_debug_file_behind_a_hard_link(self):
        self.strip_app()
        secret = self.hide("app.debug")
        os.link(secret, self.dir / "app.debug")
        self.assert_read_only_when_readable(secret)

    def test_a_debug_link_that_climbs_in_a_binary_of_roots(self):
        self.strip_app(f"../{self.dir.name}/vault/app.debug")
        os.chown(self.dir / "app", 0, 0)
        secret = self.hide("app.debug")
        self.assert_read_only_when_readable(secret, self.attach_to_app)

    def test_a_debug_directory_that_root_names_is_used(self):
        self.strip_app()
        self.hide("app.debug")
        self.assertIn("canary", self.run_app(env={"TICKTALLY_DEBUG_DIRS": str(self.vault)}))

    def test_a_users_debug_file_does_not_speak_for_roots_process(self):
        self.strip_app()
        os.chown(self.dir / "app", 0, 0)
        self.record("./app", 60)
        self.assert_none(self.folded(), "canary")
        os.chown(self.dir / "app.debug", 0, 0)
        self.record("./app", 60)
        self.through(self.folded(), "canary")

    def test_split_dwarf(self):
        self.write("app.c", "static inline __attribute__((always_inline)) void canary(void)"
                            "{ for (volatile int i = 0; i < 50000000; i++); }"
                            "int main(void) { canary(); }")
        self.as_nobody("gcc", "-O1", "-g", "-gsplit-dwarf", "-c", "app.c", "-o", "app.o",
                       f"-fdebug-prefix-map={self.dir}={self.vault}")
        self.as_nobody("gcc", "app.o", "-o", "app")
        secret = self.hide("app.dwo")
        self.assert_read_only_when_readable(secret)

    def test_a_debug_file_mounted_in_a_namespace(self):
        self.strip_app()
        secret = self.hide("app.debug")
        self.vault.chmod(0o755)
        self.write("app.debug", "")
        script = f"mount --bind {secret} app.debug && exec ./app 300"
        if self.execute("unshare", "-Urm", "true", privileged=False, status=None).returncode:
            self.skipTest("user namespaces do not work here")
        self.assertNotIn("canary", self.run_app("unshare", "-Urm", "sh", "-c", script))
        secret.chmod(0o644)
        self.assertIn("canary", self.run_app("unshare", "-Urm", "sh", "-c", script))

    def plant_source(self):
        secret = self.vault / "spin.c"
        secret.write_text("canary\n" * 40)
        secret.chmod(0o600)
        self.program("spin.c", flags=(f"-fdebug-prefix-map={PROGRAMS}={self.vault}",), name="app")
        return secret

    def annotate(self, *arguments):
        return self.ticktally("annotate", "spin", *arguments).stdout

    def test_a_source_file_that_the_binary_names(self):
        secret = self.plant_source()
        self.run_app()
        self.ticktally("merge", "profile.tally", "-o", "merged.tally")
        (self.dir / "app").unlink()
        self.assertNotIn("canary", self.annotate("merged.tally"))
        self.assertIn("canary", self.annotate("--source-map", f"{self.vault}={self.vault}"))
        self.assert_read_only_when_readable(secret, self.annotate)

    def test_a_source_file_that_a_users_recording_names(self):
        secret = self.plant_source()
        os.chown(self.dir / "app", 0, 0)
        self.record("./app", 60)
        self.assertIn("canary", self.annotate())
        self.give(self.dir / "profile.tally")
        self.assert_read_only_when_readable(secret, self.annotate)

    def test_a_binary_that_a_users_recording_names(self):
        secret = self.vault / "app"
        shutil.copy(compiled("spin.c", flags=(CANARY,)), secret)
        secret.chmod(0o700)
        recorder = self.start(ticktally_path(), "record", "-q", secret, 60, 1,
                              stdin=subprocess.PIPE)
        self.wait_until(lambda: (self.dir / "profile.tally").exists() and
                        any("canary" in stack.text for stack in self.folded()), "the samples")
        os.killpg(recorder.pid, signal.SIGKILL)
        self.finish(recorder, None)
        self.give(self.dir / "profile.tally")
        self.assert_read_only_when_readable(secret, self.stacks)

    def test_a_binary_that_a_users_perf_data_names(self):
        require("perf")
        secret = self.vault / "app"
        shutil.copy(compiled("spin.c", flags=(CANARY,)), secret)
        secret.chmod(0o700)
        self.require_tool_works("perf", "record", "-qN", "-o", "perf.data", "-e", "cpu-clock:u",
                                secret, 60)
        self.give(self.dir / "perf.data")
        self.assert_read_only_when_readable(secret, lambda: self.stacks("perf.data"))

    @only_x86_64
    def test_a_jitdump_that_a_users_recording_names(self):
        toy = self.program("moving_jit.c", name="toy")
        os.chown(toy, 0, 0)
        recorder = self.start(ticktally_path(), "record", "-q", "-o", self.dir / "profile.tally",
                              toy, "late", cwd=self.vault, stdin=subprocess.PIPE)
        self.wait_until(lambda: (self.dir / "profile.tally").exists() and
                        any(";alpha" in stack.text for stack in self.folded()), "the samples")
        os.killpg(recorder.pid, signal.SIGKILL)
        self.finish(recorder, None)
        self.give(self.dir / "profile.tally")
        self.assert_none(self.folded(), ";alpha")

    def test_programs_that_their_user_cannot_read(self):
        for mode in (0o711, 0o4711):
            app = self.program("spin.c", flags=(CANARY,), name="app")
            os.chown(app, 0, 0)
            app.chmod(mode)
            self.assertIn("canary", self.attach_to_app())

    def test_a_planted_recording(self):
        self.record("true")
        secret = self.hide("profile.tally")
        self.as_nobody("ln", "-s", secret, "soft")
        os.link(secret, self.dir / "hard")
        self.as_nobody("mkfifo", "pipe")
        self.as_nobody("ln", "-s", "/dev/zero", "device")
        self.as_nobody("mkdir", "folder")
        self.as_nobody("ln", "-s", secret, "folder/data")
        self.addCleanup(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN))
        with open(self.write("leased", ""), "r+") as leased:
            fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            for name, why in {"soft": "may not read", "hard": "may not read", "pipe": "a pipe",
                              "device": "or device", "folder": "may not read",
                              "leased": "holds a lease"}.items():
                self.assertIn(why, self.ticktally("info", name, status=2).stderr, name)
        self.assertIn("a pipe", self.ticktally("cpu", "--cpuid", "pipe", status=2).stderr)
        self.execute("bash", "-c", f"{ticktally_path()} info <(cat {secret})")

    def test_debuginfod_is_not_given_a_users_cache(self):
        self.strip_app()
        (self.dir / "app.debug").unlink()
        (self.dir / "server").mkdir()
        env = {"DEBUGINFOD_URLS": (self.dir / "server").as_uri()}
        self.as_nobody("ln", "-s", self.vault, ".cache")
        self.run_app(env=env)
        self.assertEqual(list(self.vault.iterdir()), [])
        self.assertIn("sudo -H", " ".join(self.info()["warnings"]))

    def test_a_path_leads_through_an_automounted_folder(self):
        """The kernel mounts tracefs on this folder of debugfs when it is first entered."""
        (self.dir / "debug").mkdir()
        mounted = ("unshare", "-m", "sh", "-c", 'mount -t debugfs none debug && exec "$@"', "sh")
        self.require_tool_works(*mounted, "test", "-e", "debug/tracing/README")
        self.as_nobody("ln", "-s", "debug", "link")
        done = self.execute(*mounted, ticktally_path(), "info", "link/tracing/README", status=2)
        self.assertIn("may not read", done.stderr)
