"""`stat --msr`, on the made-up machine of tests/msr; machine.h gives its rates."""

import functools
import itertools
import json
import os
import re
import signal
import subprocess

from support import Case
from support.case import reachable_copy
from support.fixtures import BUILD, ROOT

K10, BULLDOZER, ZEN4, SKYLAKE = MODELS = range(4)
NO_DRIVER, NO_CAPABILITY, LOCKDOWN, WRITES_OFF, WRITES_IGNORED, NO_REGISTERS = range(1, 7)
CPUS, NODES = 1 + 2 + 3 + 4, 1 + 2
USER, KERNEL, BOTH = 2, 1, 3
KERNELS_CYCLES = 0x530076


@functools.cache
def built(name):
    return reachable_copy(BUILD / "tests/msr" / name)


def rows(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def values(text):
    """None stands for a row without a number."""
    return [None if row["counter-value"].startswith("<") else float(row["counter-value"])
            for row in rows(text)]


class Machine(Case):
    def start(self, *command, **options):
        return super().start(*command, env={"FAKE_MACHINE": str(self.dir)}, **options)

    def machine(self, *words):
        text = self.execute(built("fake-machine"), *words).stdout
        return [tuple(map(int, line.split())) for line in text.splitlines()]

    def boot(self, model, *words, obstacle=0):
        self.found = self.machine("create", model, obstacle, *words, "registers")

    def stat(self, events, *flags, meanwhile=(), status=0):
        return self.execute(built("ticktally-on-fake"), "stat", "--msr", "-j", "-e", events,
                            *flags, "--", built("fake-machine"), *meanwhile, "run", 1,
                            status=status).stderr

    def start_stat(self, *flags):
        """Returns once it counts, which it does until its input ends."""
        stat = self.start("env", "--default-signal", built("ticktally-on-fake"), "stat", "--msr",
                          "-j", *flags, "--", "sh", "-c", "echo; exec cat", stdin=subprocess.PIPE)
        self.assertTrue(stat.stdout.readline())
        return stat

    def assert_restored(self):
        self.assertEqual(self.machine("registers"), self.found)
        self.assertLessEqual({write[:2] for write in self.machine("writes")},
                             {register[:2] for register in self.found})

    def check(self, model, expected, *flags):
        self.boot(model)
        self.assertEqual(values(self.stat(",".join(expected), *flags)), list(expected.values()))
        self.assert_restored()


class Counts(Machine):
    def test_each_model_sums_its_cpus_in_the_modes_asked_for(self):
        for model in MODELS:
            with self.subTest(model=model):
                cycles = 0x3c if model == SKYLAKE else 0x76
                self.check(model, {"cycles": cycles * BOTH * CPUS,
                                   "instructions:u": 0xc0 * USER * CPUS,
                                   "r241:k": 0x2041 * KERNEL * CPUS})

    def test_cpus_can_be_chosen_and_shown_apart(self):
        self.check(ZEN4, {"cycles": 0x76 * BOTH * (2 + 4)}, "-C", "1,3")
        self.assertEqual(values(self.stat("cycles", "-A")), [0x76 * BOTH * n for n in (1, 2, 3, 4)])

    def test_events_that_first_fit_cannot_place(self):
        codes = (0xc0, 0xc2, 0x2e, 0x76, 0x8f, 0x80)
        self.check(BULLDOZER, {f"r{code:x}": code * BOTH * CPUS for code in codes})

    def test_events_that_cannot_be_placed_get_no_number(self):
        self.boot(BULLDOZER)
        text = self.stat("r76,r80,r81,r82", status=None)
        self.assertIn("does not fit", text)
        self.assertFalse(any(values(text)[3:]), text)
        self.assert_restored()

    def test_high_event_bits_and_merged_pairs(self):
        self.check(ZEN4, {"cpu/event=0x120,umask=1/": 0x1120 * BOTH * CPUS,
                          "r103": 0x1003 * BOTH * CPUS, "r203": 0x2003 * BOTH * CPUS})

    def test_a_shared_bank_counts_once_for_each_node(self):
        for flags, weight in (((), NODES), (("-C", "1-3"), NODES), (("-C", "3"), 2)):
            self.check(K10, {"r1e0": 0x10e0 * weight}, *flags)
            self.check(BULLDOZER, {"amd_nb/event=0x1e0,umask=2/": 0x21e0 * weight}, *flags)
            self.check(ZEN4, {"amd_df/event=0x101f,umask=0x7fe/": 0x7ff01f * weight,
                              "amd_l3/event=4,umask=0xff/": 0xff004 * weight}, *flags)

    def test_the_options_of_the_manuals_check_count(self):
        command = re.search(r"stat \$way (.*) -e (\S+) --", (ROOT / "docs/msr.md").read_text())
        expected = (0xc0 * USER, 0xc2 * USER)
        self.check(ZEN4, dict(zip(command[2].split(","), expected)), *command[1].split())

    def test_intervals_add_up_across_wraps(self):
        self.boot(BULLDOZER)
        stat = self.start_stat("-e", "instructions", "-C", 0, "-I", 10)
        for _ in range(3):
            self.machine("run", 3 << 37)
            # Empty intervals come for ever, so a count that is lost must not be waited for.
            lines = itertools.islice(stat.stderr, 1000)
            counted = next((row for row in map(values, lines) if row not in ([], [0])), None)
            self.assertEqual(counted, [(3 << 37) * 0xc0 * BOTH])
        self.finish(stat)
        self.assert_restored()


class Safety(Machine):
    def test_a_counter_in_use_is_left_alone(self):
        self.boot(ZEN4, "wrmsr", 0, 0xc0010200, KERNELS_CYCLES, "wrmsr", 0, 0xc0000301, 1)
        self.assertEqual(values(self.stat("instructions")), [0xc0 * BOTH * CPUS])
        self.assertFalse({write[:2] for write in self.machine("writes")}
                         & {(0, 0xc0010200), (0, 0xc0010201)})
        self.assertEqual(set(self.machine("registers")) - set(self.found),
                         {(0, 0xc0010201, 0x76 * BOTH)})

    def test_a_takeover_on_one_cpu_gives_no_sum(self):
        for model, address, value in ((BULLDOZER, 0xc0010200, KERNELS_CYCLES),
                                      (ZEN4, 0xc0000301, 0), (SKYLAKE, 0x38f, 1 << 33)):
            with self.subTest(model=model):
                self.boot(model)
                text = self.stat("r8f", meanwhile=("wrmsr", 2, address, value), status=None)
                self.assertIn("took over", text)
                self.assertEqual([row["counter-value"] for row in rows(text)], ["<not counted>"])
                self.assertIn((2, address, value), self.machine("registers"))

    def test_signals_restore_the_registers(self):
        for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "ALRM", "ABRT", "XCPU", "RTMAX"):
            with self.subTest(signal=name):
                self.boot(ZEN4)
                stat = self.start_stat("-e", "cycles,amd_l3/event=4/")
                self.assertNotEqual(self.machine("run", 1, "registers"), self.found)
                stat.send_signal(getattr(signal, "SIG" + name))
                self.finish(stat, -signal.SIGABRT if name == "ABRT" else None)
                self.assert_restored()

    def test_each_refusal_has_its_own_message(self):
        phrases = {NO_DRIVER: "modprobe msr", NO_CAPABILITY: "CAP_SYS_RAWIO", LOCKDOWN: "lockdown",
                   WRITES_OFF: "allow_writes", WRITES_IGNORED: "ignores writes",
                   NO_REGISTERS: "faults"}
        for obstacle, phrase in phrases.items():
            with self.subTest(phrase):
                self.boot(ZEN4, obstacle=obstacle)
                text = self.stat("cycles", status=125)
                self.assertEqual([known for known in phrases.values() if known in text], [phrase],
                                 text)
                self.assert_restored()

    def test_it_says_that_writes_taint_the_kernel(self):
        self.boot(K10)
        self.assertIn("taint", self.stat("cycles"))
        self.boot(K10, obstacle=WRITES_IGNORED)
        self.assertIn("taint", self.stat("cycles", status=125))

    def test_nothing_is_written_unless_asked(self):
        self.boot(ZEN4)
        for flags in ((), ("-a",)):
            self.execute(built("ticktally-on-fake"), "stat", *flags, "true", status=None)
        self.assertEqual(self.machine("writes"), [])

    def test_the_real_command_tells_of_a_missing_driver(self):
        if os.path.exists("/dev/cpu/0/msr"):
            self.skipTest("this machine has the device, and a test must not write to it")
        done = self.ticktally("stat", "--msr", "-e", "cycles", "true", status=125)
        self.assertIn("modprobe msr", done.stderr)
