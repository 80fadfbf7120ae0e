"""Stacks are right through every kind of frame that a compiler or the kernel makes."""

from support import Case
from support.stacks import CUT, MAIN, SIGNAL_RETURN, only_x86_64


class Frames(Case):
    def shapes(self, *shapes, flags=(), compiler="gcc", rate=999, **options):
        program = self.program("frames.c", flags=("-fno-builtin", *flags), compiler=compiler)
        self.record(program, *shapes, flags=("-q", "-F", rate), **options)
        return self.folded()

    def assert_leaf_below(self, stacks, shape, between="", at_least=1.0):
        self.assert_share(self.through(stacks, ";leaf$"), f"{MAIN}{shape};{between}leaf$", at_least)

    def assert_ordinary_frames(self, **options):
        shapes = ("plain", "with_alloca", "with_vla", "over_aligned")
        stacks = self.through(self.shapes(*shapes, **options), ";leaf$")
        self.assert_share(stacks, f"{MAIN}({'|'.join(shapes)});leaf$")
        for shape in shapes:
            self.assert_share(stacks, f";{shape};", 0.12, 0.4)

    def test_gcc(self):
        self.assert_ordinary_frames()
        quality = self.info()["stacks"]
        self.assertGreater(quality["whole"], 20 * quality["inferred"])

    def test_clang(self):
        self.assert_ordinary_frames(compiler="clang")

    def test_static(self):
        self.assert_ordinary_frames(flags=("-static",))

    def test_debug_frame_alone(self):
        self.assert_ordinary_frames(flags=("-fno-asynchronous-unwind-tables", "-fno-unwind-tables"))

    def test_frame_pointers_alone(self):
        self.assert_ordinary_frames(flags=("-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                                           "-g0", "-fno-omit-frame-pointer"))

    @only_x86_64
    def test_32_bits(self):
        try:
            self.execute(self.program("frames.c", flags=("-fno-builtin", "-m32")))
        except OSError as error:
            self.skipTest(f"this kernel does not run 32-bit programs: {error}")
        self.assert_ordinary_frames(flags=("-m32",))
        self.assert_leaf_below(self.shapes("in_handler", flags=("-m32",)), "in_handler",
                               f"await_signal;interrupted;{SIGNAL_RETURN};handler;")
        self.assertEqual(self.info()["warnings"], [])

    def test_a_frame_with_untouched_pages(self):
        self.assert_leaf_below(self.shapes("untouched_buffer"), "untouched_buffer", at_least=0.9)

    def test_a_call_that_ends_its_function(self):
        self.assert_leaf_below(self.shapes("ends_in_a_call"), "ends_in_a_call", "never_returns;")

    def test_a_callback_from_libc(self):
        self.assert_leaf_below(self.shapes("called_back"), "called_back", "([^;]+;)+compare;")

    def test_the_return_from_a_signal_is_named(self):
        self.assert_leaf_below(self.shapes("in_handler", flags=("-static",)), "in_handler",
                               "await_signal;interrupted;[^;+]*(restore_rt|sigreturn);handler;")

    def test_a_signal_handler(self):
        self.assert_leaf_below(self.shapes("in_handler"), "in_handler",
                               f"await_signal;interrupted;{SIGNAL_RETURN};handler;")

    def test_a_signal_at_a_functions_first_instruction(self):
        self.assert_leaf_below(self.shapes("in_trap_handler"), "in_trap_handler",
                               f"traps_at_entry;{SIGNAL_RETURN};last_handler;never_returns;")

    def test_a_signal_handler_on_its_own_stack(self):
        stacks = self.shapes("on_alternate_stack")
        self.assert_share(self.through(stacks, ";leaf$"), f";{SIGNAL_RETURN};handler;leaf$")
        self.assert_leaf_below(stacks, "on_alternate_stack",
                               f"await_signal;interrupted;{SIGNAL_RETURN};handler;", 0.8)

    def test_a_coroutine_starts_in_the_function_that_it_would_return_to(self):
        self.record(self.program("coroutine.c", flags=("-static",)))
        self.assert_share(self.through(self.folded(), ";leaf$"),
                          r"^coroutine;_*start_?context;body;leaf$")

    def test_the_vdso(self):
        stacks = self.shapes("in_vdso")
        self.assert_share(stacks, f"{MAIN}in_vdso", 0.95)
        self.through(stacks, f"{MAIN}in_vdso;[^;]*clock_gettime[^;]*;")
        self.assertTrue([row for row in self.json("report")["functions"]
                         if "vdso" in row["module"] and row["self"]])

    def test_plt_stubs(self):
        for linker in ("bfd", "lld"):
            with self.subTest(linker):
                # Some processors take few of their interrupts in so short a call.
                stacks = self.shapes("through_plt", flags=(f"-fuse-ld={linker}",), rate=10000)
                self.assert_share(stacks, f"{MAIN}through_plt", 0.96)
                self.through(stacks, f"{MAIN}through_plt;[^;]+$")

    def test_lazy_binding(self):
        stacks = self.shapes("through_plt", flags=("-Wl,-z,lazy",), env={"LD_BIND_NOT": "1"})
        self.assert_share(stacks, f"{MAIN}through_plt", 0.9)
        self.through(stacks, f"{MAIN}through_plt;(_dl_runtime_resolve|ld-linux)[^;]*;")

    def test_a_constructor_run_by_the_loader(self):
        library = self.program("plugin.c", flags=("-shared", "-fPIC", "-DAT_LOAD"))
        self.record("env", f"LD_PRELOAD={library}", self.program("spin.c"), 0)
        stacks = self.through(self.folded(), ";leaf$")
        self.assert_share(stacks, r"^spin;(_dl_start_user|_start|ld-linux)\S*;at_load;entry;leaf$")
        self.assert_none(stacks, CUT)

    def test_kernel_time_keeps_its_user_stack(self):
        self.require_root()
        self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=4000", privileged=True)
        stacks = self.folded(privileged=True)
        self.assert_share(stacks, "^dd;.*libc.*read", 0.5)
        self.assert_share(stacks, CUT, 0, 0.1)
