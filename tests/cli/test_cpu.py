"""`cpu`: banks and addresses from CPUID values, and dumps as people paste them."""

import platform
import re
import struct
from pathlib import Path

from support import Case

CORE, NORTHBRIDGE, CACHE, TOPOLOGY = 1 << 23, 1 << 24, 1 << 28, 1 << 22
ALL = CORE | NORTHBRIDGE | CACHE | TOPOLOGY
EXTENDED = 0x80000000


def dump(family, model=1, flags=0, vendor="AuthenticAMD", sizes=None, leaf_a=0, highest=0x22,
         brand=b"  Made-up processor  ", without=()):
    base = min(family, 15)
    ebx, edx, ecx = struct.unpack("<3I", vendor.encode())
    signature = (family - base) << 20 | model >> 4 << 16 | base << 8 | (model & 15) << 4
    leaves = {0: (0xd, ebx, ecx, edx), 1: (signature, 0, 0, 0), 0xa: (leaf_a, 0, 0, 0),
              EXTENDED: (EXTENDED + highest, 0, 0, 0), EXTENDED + 1: (0, 0, flags, 0)}
    for index, words in enumerate(struct.iter_unpack("<4I", brand.ljust(48, b"\0"))):
        leaves[EXTENDED + 2 + index] = words
    leaves[EXTENDED + 0x22] = (1, sizes[0] | sizes[1] << 10, 0, 0) if sizes else (0, 0, 0, 0)
    line = "   0x{:08x} 0x00: eax=0x{:08x} ebx=0x{:08x} ecx=0x{:08x} edx=0x{:08x}\n"
    return "CPU:\n" + "".join(line.format(leaf, *words) for leaf, words in leaves.items()
                              if leaf not in without)


def bank(size, select, counter, stride):
    return [{"select": hex(select + i * stride), "counter": hex(counter + i * stride)}
            for i in range(size)]


def units(core, northbridge=0, l2=0, l3=0):
    return {"core": core, "northbridge": bank(northbridge, 0xc0010240, 0xc0010241, 2),
            "l2": bank(l2, 0xc0010230, 0xc0010231, 2), "l3": bank(l3, 0xc0010230, 0xc0010231, 2)}


LEGACY = bank(4, 0xc0010000, 0xc0010004, 1)
SIX = bank(6, 0xc0010200, 0xc0010201, 2)
V2 = dump(0x19, 0x61, ALL, sizes=(6, 16))


def listed(ranges, value):
    bounds = [[int(end, 16) for end in part.split("-")] for part in (ranges or "0-fff").split(",")]
    return any(ends[0] <= value <= ends[-1] for ends in bounds)


class Cpu(Case):
    def describe(self, text):
        return self.json("cpu", "--cpuid", self.write("dump", text))

    def test_flags_choose_the_banks(self):
        intel = {"vendor": "GenuineIntel", "flags": ALL}
        for family, model, options, expected in (
                (5, 8, {}, units([])),
                (0xf, 0x2b, {}, units(LEGACY)),
                (0x15, 0x02, {"flags": CORE | NORTHBRIDGE}, units(SIX, 4)),
                (0x16, 0x30, {"flags": ALL - CORE}, units(LEGACY, 4, l2=4)),
                (0x17, 0x31, {"flags": ALL}, units(SIX, 4, l3=6)),
                (0x18, 0, {"flags": ALL, "vendor": "HygonGenuine"}, units(SIX, 4, l3=6)),
                (0x19, 0x11, {}, units(LEGACY)),
                (0x1a, 2, {"flags": ALL, "sizes": (5, 16)}, units(SIX[:5], 16, l3=6)),
                (0x19, 1, {"flags": ALL, "sizes": (5, 16), "highest": 0x21}, units(SIX, 4, l3=6)),
                (0x17, 1, {"flags": ALL, "without": [EXTENDED + 0x22]}, units(SIX, 4, l3=6)),
                (6, 0x8f, intel | {"leaf_a": 0x300805}, units(bank(8, 0x186, 0xc1, 1))),
                (6, 0xbd, intel | {"leaf_a": 0x300a06}, units(bank(10, 0x1901, 0x1900, 4))),
                (6, 0x55, intel, units([])),
                (7, 0x3b, {"vendor": "CentaurHauls", "flags": ALL}, units([]))):
            with self.subTest(family=family, model=model):
                found = self.describe(dump(family, model, **options))
                self.assertEqual((found["family"], found["model"], found["units"]),
                                 (family, model, expected))
                self.assertTrue(expected["core"] or found["note"])

    def test_each_bank_names_its_pmu(self):
        for family, pmus in ((0x16, ["cpu", "amd_nb", "amd_l2"]),
                             (0x17, ["cpu", "amd_df", "amd_l3"])):
            banks = self.describe(dump(family, flags=ALL))["banks"].values()
            self.assertEqual([(each["pmu"], each["pmu_present"]) for each in banks],
                             [(pmu, None) for pmu in pmus])
        self.assertEqual(self.describe(V2)["banks"]["core"]["global_control"], "0xc0000301")

    def test_the_rules_give_family_15h_its_constraints(self):
        rules = self.describe(dump(0x15, flags=ALL))["rules"]
        for code, mask, counters in (
                (0x076, 0, "012"), (0x0c0, 0, "012345"), (0x1c0, 0, "345"), (0x02e, 0, "03"),
                (0x000, 0x0f, "345"), (0x000, 0x11, "3"), (0x004, 8, "345"), (0x004, 3, "3"),
                (0x031, 1, "012"), (0x031, 3, ""), (0x188, 0, "0"), (0x0e0, 0, "")):
            rule = next(rule for rule in rules if listed(rule["codes"], code)
                        and listed(rule["low_bytes"], code & 0xff)
                        and listed(rule["unit_masks"], mask))
            self.assertEqual(rule["counters"], list(map(int, counters)), (code, mask))

    def test_the_text_shows_it_all_and_keeps_a_brand_as_text(self):
        text = self.ticktally("cpu", "--cpuid", "-",
                              input=dump(0x15, flags=ALL, brand=b"a\x1b[2J")).stdout
        for pattern in (r"^a\\x1b\[2J\n", r"family 21 \(15h\)", "Kernel PMU: amd_nb",
                        r"5 +0xc001020a +0xc001020b", r"\n +0,3 +0x02e\n"):
            self.assertRegex(text, pattern)

    def test_a_pasted_dump_reads_as_a_clean_one(self):
        clean = self.describe(V2)
        self.assertEqual(clean["brand"], "Made-up processor")
        for text in (V2.replace("CPU", "CPU 0") + V2.replace("CPU", "CPU 1"), V2.upper(),
                     "\ufeff" + V2[8:].replace("\n", "\r\n\r\n"), V2.encode("utf-16"), V2.strip(),
                     f"me@host:~$ cpuid -r -1\n```text\n{V2}```\n", re.sub("(?m)^", "> > ", V2),
                     V2.replace(" edx", "\n> edx"), V2.replace(" ", "\xa0"),
                     V2.replace(" 0x00:", ":"), re.sub("(?m)^.+$", r'"\g<0>"', V2),
                     V2.replace("0x", "\x1b[01;31m\x1b[K0x\x1b[m\x1b[K"),
                     dump(0x19, 0x61, 0).replace(" 0x00:", " 0x01:") + V2):
            self.assertEqual(self.describe(text), clean, text)

    def test_a_dump_that_cannot_decide_is_refused(self):
        for text, cause in (("", "no CPUID values"),
                            ('CPU:\n   vendor_id = "AuthenticAMD"\n', "decoded output"),
                            (dump(0x17, without=[1]), "lacks leaf 0x00000001"),
                            (dump(0x17, without=[EXTENDED + 1]), "lacks leaf 0x80000001"),
                            (dump(0x19, without=[EXTENDED + 0x22]), "lacks leaf 0x80000022"),
                            (V2[:-4], "0x80000022 is damaged or cut short at line 10"),
                            (V2 + dump(0x15), "second kind of processor at line 13")):
            done = self.ticktally("cpu", "--cpuid", "-", input=text, status=2)
            self.assertIn(cause, done.stderr)
            self.assertIn("cpuid -r -1", done.stderr)
        for path, cause in (("/dev/zero", "larger than"), (".", "directory"), ("no", "No such")):
            self.assertIn(cause, self.ticktally("cpu", "--cpuid", path, status=2).stderr)

    def test_this_machine_agrees_with_its_kernel(self):
        if platform.machine() != "x86_64":
            self.assertIn("not an x86", self.ticktally("cpu", status=2).stderr)
            return
        known = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
        found = self.json("cpu")
        self.assertEqual((found["vendor"], found["family"], found["model"]),
                         (known["vendor_id"], int(known["cpu family"]), int(known["model"])))
        for each in found["banks"].values():
            self.assertEqual(each["pmu_present"],
                             Path("/sys/bus/event_source/devices", each["pmu"]).exists())
