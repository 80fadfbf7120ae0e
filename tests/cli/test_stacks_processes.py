"""Samples find their thread, process and library while those come and go."""

from support import Case, ticktally_path
from support.stacks import CUT, MAIN, THREAD

NEW_PID_NAMESPACE = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc")
FAST = ("-q", "-F", 5000)


class Processes(Case):
    def spinners(self):
        """Two programs with different names at the same addresses."""
        return [self.program("spin.c", flags=("-no-pie", f"-DLEAF=in_{name}"), name=name)
                for name in ("first", "second")]

    def assert_spinners_kept_apart(self):
        stacks = self.folded()
        for name in ("first", "second"):
            self.assert_share(self.through(stacks, f";in_{name}$", 50),
                              f"(?=^{name};){MAIN}in_{name}$")
        self.assert_share(stacks, CUT, 0, 0.02)

    def test_threads_and_their_names(self):
        self.record(self.program("threads.c"))
        stacks = self.through(self.folded(), ";leaf$")
        self.assert_share(stacks, f"{THREAD}(un)?named;leaf$")
        for pattern in ("^reader;.*;named;", "^pool worker 2;.*;named;", "^threads;.*;unnamed;",
                        r"^a[^;\x1b]+b[^;\x1b]+c;.*;named;"):
            self.assert_share(stacks, pattern, 0.12, 0.4)

    def test_fork_and_exec(self):
        self.record(self.program("processes.c"), "fork", self.program("spin.c"))
        stacks = self.folded()
        for name, path in (("processes", "in_parent"), ("processes", "become;in_child"),
                           ("spin", "spin")):
            self.assert_share(self.through(stacks, f";{path.split(';')[-1]}$"),
                              f"(?=^{name};){MAIN}{path}$")

    def test_exec_from_a_second_thread(self):
        self.record(self.program("processes.c"), "thread", self.program("spin.c"))
        stacks = self.folded()
        self.assert_share(self.through(stacks, ";in_child$"), f"{THREAD}become;in_child$")
        self.assert_share(self.through(stacks, ";spin$"), f"(?=^spin;){MAIN}spin$")

    def test_processes_that_live_a_millisecond(self):
        self.record(self.program("processes.c"), "brief", *self.spinners(), flags=FAST)
        self.assert_spinners_kept_apart()

    def test_a_reused_pid(self):
        self.require_perf()
        self.require_tool_works(*NEW_PID_NAMESPACE, "true")
        self.execute(*NEW_PID_NAMESPACE, ticktally_path(), "record", *FAST, "--",
                     self.program("processes.c"), "reuse", *self.spinners())
        self.assert_spinners_kept_apart()

    def test_a_command_that_makes_its_own_pid_namespace(self):
        self.require_tool_works(*NEW_PID_NAMESPACE, "true")
        self.record(*NEW_PID_NAMESPACE, self.program("processes.c"), "reuse", *self.spinners(),
                    flags=FAST)
        self.assert_spinners_kept_apart()

    def test_a_library_loaded_where_another_just_was(self):
        libraries = [self.program("plugin.c", name=f"{name}.so",
                                  flags=("-shared", "-fPIC", f"-DLEAF=in_{name}", padding))
                     for name, padding in (("first", "-DPADDING=200"), ("second", "-DPADDING=900"))]
        done = self.record(self.program("plugin_host.c"), "swap", *libraries)
        pages = done.stdout.split()
        self.assertEqual(pages[-1], pages[-2], "the libraries did not share an address")
        stacks = self.folded()
        for name in ("first", "second"):
            self.assert_share(self.through(stacks, f";in_{name}$"),
                              f"{MAIN}use_{name};use;entry;in_{name}$")
