"""`record` gives true stacks on arm64, and on the guest's older kernel. One boot records all."""

import functools
import re

from support import Case, compiled, parse_folded, ticktally_path
from support.folded import describe, total
from support.guest import Job, boot
from support.stacks import CUT, MAIN, SIGNAL_RETURN, THREAD, has_wrong_caller

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g0")
POINTERS = ("-fno-omit-frame-pointer",)
SIGNED = ("-mbranch-protection=pac-ret+leaf+bti",)
BUILDS = {
    "plain": (),
    "static": ("-static",),
    "pointers": POINTERS,
    "pointers_alone": POINTERS + NO_TABLES,
    "signed": SIGNED,
    "signed_alone": SIGNED + POINTERS + NO_TABLES,
}
ORDINARY = ("plain", "with_alloca", "with_vla", "over_aligned")
SHAPES = (*ORDINARY, "called_back", "in_handler", "in_vdso", "through_plt", "in_true_leaf",
          "in_trap_handler")
AWKWARD = ("untouched_buffer", "on_alternate_stack", "ends_in_a_call")
FROM_SIGNAL = f"await_signal;interrupted;{SIGNAL_RETURN};handler;leaf$"

# name: (source, flags, arguments)
RECORDINGS = {name: ("frames.c", ("-fno-builtin", *flags), SHAPES)
              for name, flags in BUILDS.items()} | {
    "awkward": ("frames.c", ("-fno-builtin",), AWKWARD),
    "awkward_alone": ("frames.c", ("-fno-builtin", *BUILDS["pointers_alone"]), AWKWARD),
    "lazy": ("frames.c", ("-fno-builtin", "-Wl,-z,lazy"), ("through_plt",)),
    "threads": ("threads.c", (), ()),
    "deep": ("deep.c", (), (320, 1024)),
    "deep_signed": ("deep.c", SIGNED, (320, 1024, "thread")),
    "callers": ("callers.c", (), ("mixed", 1200, 10000)),
}


@functools.cache
def recordings():
    programs, jobs = {"ticktally": ticktally_path()}, []
    for name, (source, flags, arguments) in RECORDINGS.items():
        programs[name] = compiled(source, flags=flags, compiler="aarch64-linux-gnu-gcc")
        # The guest's one slow processor cannot follow ever-changing deep stacks any faster.
        rate = ("-F", 300) if name == "callers" else ()
        settings = ("LD_BIND_NOT=1",) if name == "lazy" else ()
        jobs += [Job((*settings, "ticktally", "record", "-q", *rate, "-o", name, "--", name,
                      *arguments)),
                 Job(("ticktally", "export", name, "--format", "folded"))]
    # A slow processor burns the programs' milliseconds in few instructions.
    verdicts = boot(programs, jobs, shift=4)
    return dict(zip(RECORDINGS, zip(verdicts[::2], verdicts[1::2])))


class Stacks(Case):
    @classmethod
    def setUpClass(cls):
        recordings()

    def stacks(self, name):
        record, export = recordings()[name]
        self.assertEqual(record, (0, ""))
        self.assertEqual(export.status, 0, export.output)
        # The slow guest may lose samples. Any other note is a fault.
        return parse_folded(re.sub(r"(?m)^note: \S+ samples? \S+ lost.*\n", "", export.output))

    def in_every_build(self, check):
        for name in BUILDS:
            with self.subTest(name):
                check(self.stacks(name))

    def test_every_leaf_has_its_true_callers(self):
        paths = [f"{shape};leaf$" for shape in ORDINARY] + [
            "called_back;([^;]+;)+compare;leaf$",
            f"in_handler;{FROM_SIGNAL}",
            f"in_trap_handler;traps_at_entry;{SIGNAL_RETURN};last_handler;never_returns;leaf$"]

        def check(stacks):
            self.assert_share(self.through(stacks, ";leaf$"), f"{MAIN}({'|'.join(paths)})")
            for path in paths:
                self.through(stacks, MAIN + path, 100)
        self.in_every_build(check)

    def test_a_function_whose_return_address_stays_in_its_register(self):
        self.in_every_build(lambda stacks: self.assert_share(
            self.through(stacks, ";true_leaf$", 100), f"{MAIN}in_true_leaf;true_leaf$"))

    def test_the_vdso(self):
        self.in_every_build(lambda stacks: self.through(
            stacks, f"{MAIN}in_vdso;[^;]*clock_gettime[^;]*;[^;]*(vdso|clock_gettime)", 50))

    def test_plt_stubs(self):
        self.assert_share(self.through(self.stacks("plain"), "labs@plt$", 10),
                          f"{MAIN}through_plt;labs@plt$")

    def test_lazy_binding(self):
        """The loader's table leaves out what the PLT has pushed."""
        stacks = self.through(self.stacks("lazy"), ";through_plt;.*(ld-linux|_dl_)", 100)
        self.assert_share(stacks, f"{MAIN}through_plt;")

    def test_hardly_a_stack_is_cut(self):
        self.in_every_build(lambda stacks: self.assert_share(stacks, CUT, 0, 0.005))

    def test_awkward_frames(self):
        for name in ("awkward", "awkward_alone"):
            for path in ("untouched_buffer;leaf$", f"on_alternate_stack;{FROM_SIGNAL}",
                         "ends_in_a_call;never_returns;leaf$"):
                with self.subTest(name, path=path):
                    self.through(self.stacks(name), MAIN + path, 120)

    def test_threads(self):
        stacks = self.through(self.stacks("threads"), ";leaf$")
        self.assert_share(stacks, f"{THREAD}(un)?named;leaf$")
        self.assertEqual(len({stack.thread for stack in stacks}), 4)

    def test_stacks_deeper_than_the_copy(self):
        for name, root in (("deep", MAIN), ("deep_signed", THREAD)):
            with self.subTest(name):
                stacks = self.through(self.stacks(name), ";leaf$")
                true_stack = f"{root}top;(descend;){{320}}leaf$"
                self.assert_share(stacks, f"{true_stack}|{CUT};(descend;)*leaf$")
                self.assert_share(stacks, true_stack, 0.9)

    def test_deep_stacks_get_no_other_calls_frames(self):
        stacks = self.through(self.stacks("callers"), ";leaf_[ab]+$", 300)
        wrong = [stack for stack in stacks if has_wrong_caller(stack)]
        self.assertLessEqual(total(wrong), 0.01 * total(stacks), describe(wrong))
        self.assert_share(self.through(stacks, ";leaf_(aaa|aab|aba)$"), MAIN)
