"""Code whose unwind rules are missing or wrong gets its true callers, and never others."""

import os

from support import Case, compiled
from support.stacks import MAIN, only_x86_64, right_or_cut


@only_x86_64
class Assembly(Case):
    def check(self, program):
        self.record(program)
        stacks = self.folded()
        for name in ("no_rules", "wrong_rules", "cfa_below_sp"):
            with self.subTest(name):
                inside = self.through(stacks, f";{name}$")
                path = f"outer;calls_{name};{name}"
                self.assert_share(inside, right_or_cut(MAIN, path))
                self.assert_share(inside, f"{MAIN}{path}$", 0.95)
        self.assert_share(self.through(stacks, ";dispatched$"),
                          f"{MAIN}outer;calls_dispatcher;dispatched$", 0.95)
        self.assertGreater(self.info()["stacks"]["inferred"], 100)

    def linked_to_library(self, *flags):
        library_flags = ("-shared", "-Wl,-soname,libhandwritten.so")
        self.program("handwritten.S", flags=library_flags, name="libhandwritten.so")
        library = compiled("handwritten.S", flags=library_flags)
        return self.program("calls_assembly.c", flags=(str(library), "-Wl,-rpath,$ORIGIN", *flags))

    def test_called_directly(self):
        self.check(self.program("calls_assembly.c", "handwritten.S"))

    def test_called_through_a_pointer(self):
        self.check(self.program("calls_assembly.c", "handwritten.S", flags=("-DBY_POINTER",)))

    def test_called_through_the_plt(self):
        self.check(self.linked_to_library())

    def test_called_through_the_got(self):
        self.check(self.linked_to_library("-fno-plt"))

    def test_generated_code_is_named_by_its_perf_map(self):
        done = self.record(self.program("jit.c"), status=None)
        if done.returncode == 77:
            self.skipTest("another user left a perf map with this pid")
        self.assertEqual(done.returncode, 0, done.stderr)
        os.unlink(done.stdout.strip())
        self.assert_generated_code_is_named()

    def test_a_perf_map_in_a_private_tmp(self):
        self.program("jit.c")
        confined = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-ec",
                    'mount -t tmpfs none /tmp; exec "$@"', "sh")
        self.require_tool_works(*confined, "true")
        self.record(*confined, "./jit")
        self.assert_generated_code_is_named()

    def assert_generated_code_is_named(self):
        stacks = self.folded()
        generated = rf"{MAIN}run_generated;JS:\*hot loop\.js:1"
        self.assert_share(self.through(stacks, ";leaf$"), f"{generated};leaf$")
        self.assert_share(self.through(stacks, r"loop\.js:1$"), f"{generated}$", 0.97)
