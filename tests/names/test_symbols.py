"""Names from symbol tables, stubs, perf maps and the kernel."""

import os
import platform
import re
import struct

from naming import Naming
from support import require


class Tables(Naming):
    def test_assembly(self):
        self.sh("gcc -shared -nostdlib labels.s -o lib")
        start = self.symbols("lib")["sized"]
        expected = {0: "sized", 15: "sized", 16: f"lib+{start + 16:#x}",
                    32: "sizeless", 47: "sizeless", 52: f"lib+{start + 48:#x}",
                    64: "public", 95: "after"}
        addresses = [start + offset for offset in expected]
        self.assertEqual(self.names("lib", addresses), list(expected.values()))
        self.sh("strip lib")
        expected[95] = f"lib+{start + 95:#x}"  # Nothing says that no function lay in between.
        self.assertEqual(self.names("lib", addresses), list(expected.values()))

    def test_a_stripped_function_is_one_name(self):
        self.build()
        start = self.symbols("chain")["other"]
        self.sh("strip chain")
        self.assertEqual(self.names("chain", [start, start + 5]), [f"chain+{start:#x}"] * 2)

    def test_no_section_headers(self):
        for style in ("gnu", "sysv"):
            self.build(f"-rdynamic -Wl,--hash-style={style}")
            symbols = self.symbols("chain")
            image = bytearray((self.dir / "chain").read_bytes())
            struct.pack_into("Q", image, 0x28, 0)  # e_shoff
            self.write("bare", image)
            wanted = ["main", "other", "dropped"]
            self.assertEqual(
                self.names("bare", [symbols[name] for name in wanted], recorded="chain"), wanted)

    def test_unknown_code(self):
        self.assertEqual([frame[0].name for frame in self.ask(["unknown"], [1, 2])],
                         ["[unknown]"] * 2)

    def test_vdso(self):
        if "[vdso]" not in self.sh("cat /proc/self/maps"):
            self.skipTest("this kernel maps no vDSO")
        names = {frame[-1].name for frame in self.ask(["vdso"], range(0, 4096, 2))}
        self.assertTrue(names & {"clock_gettime", "__kernel_clock_gettime"}, names)


class Stubs(Naming):
    def check(self, command, wanted=("first", "second", "dispatched")):
        """Follows the calls in the disassembly, which are in the order of the source."""
        require(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", command)))
        self.sh(f"{command} -O1 -shared -fPIC -nostdlib stubs.c -o lib")
        code = self.sh("llvm-objdump --disassemble-symbols=calls lib")
        stubs = [int(target, 16) for target, label in
                 re.findall(r"\s(?:call[lq]?|bl)\s+0x(\w+) <(\S+)>", code)
                 if not label.startswith("calls")]
        for offset in (0, 4):
            self.assertEqual(self.names("lib", [stub + offset for stub in stubs])[:len(wanted)],
                             [f"{name}@plt" for name in wanted])

    def test_each_linker(self):
        for linker in ("bfd", "gold", "lld", "mold"):
            for binding in ("lazy", "now"):
                with self.subTest(linker=linker, binding=binding):
                    self.check(f"gcc -fuse-ld={linker} -Wl,-z,{binding}")

    def test_branch_protection(self):
        if platform.machine() != "x86_64":
            self.skipTest("these stubs are x86-64's")
        self.check("gcc -fcf-protection -Wl,-z,ibtplt")
        lazy = int(re.search(r" \.plt +PROGBITS +(\w+)", self.sh("readelf -SW lib"))[1], 16)
        self.assertEqual(set(self.names("lib", [lazy + 16, lazy + 32 + 9, lazy + 48])),
                         {"first@plt", "second@plt", "dispatched@plt"})

    def test_arm64(self):
        self.check("clang --target=aarch64-linux-gnu -fuse-ld=lld")

    def test_i386(self):
        self.check("clang --target=i386-linux-gnu -fuse-ld=lld", ("first", "second"))


class PerfMaps(Naming):
    def jit(self, path, addresses, owner=None, **options):
        owner = self.dir.stat().st_uid if owner is None else owner
        return [frame[0].name for frame in self.ask(["jit", path, owner], addresses, **options)]

    def test_entries(self):
        self.write("map", "1000 100 old\n\nnot an entry\n0X2000  0x1F\tJS:*f a@b.js:1.cold \r\n"
                          "1080 10 new\n3000 10\n4000 10 " + "x" * 200_000 + "\n"
                          "10000000000005000 10 too wide\n6000 10 after\n7000 10 unfinish")
        expected = {0x1000: "old", 0x1080: "new", 0x1090: "old", 0x1100: "[jit]+0x1100",
                    0x201e: "JS:*f a@b.js:1.cold", 0x3000: "[jit]+0x3000", 0x4000: "[jit]+0x4000",
                    0x5000: "[jit]+0x5000", 0x6000: "after", 0x7000: "[jit]+0x7000"}
        self.assertEqual(self.jit("map", list(expected)), list(expected.values()))

    def test_files_that_are_not_to_be_trusted(self):
        self.write("map", "1000 10 name\n")
        os.symlink("map", self.dir / "link")
        os.mkfifo(self.dir / "fifo")
        for path, owner, warning in (("link", None, "not a regular file"),
                                     ("fifo", None, "not a regular file"),
                                     ("map", 12345, "belongs to user"),
                                     ("absent", None, "wrote no perf map")):
            self.assertEqual(self.jit(path, [0x1000], owner, warning=warning), ["[jit]+0x1000"])


class Kernel(Naming):
    def address_of_schedule(self, **options):
        found = self.execute("grep", "-m1", " T schedule$", "/proc/kallsyms", status=None,
                             **options).stdout
        if not found:
            self.skipTest("/proc/kallsyms is not there")
        return int(found.split()[0], 16)

    def test_this_boot_only(self):
        address = self.address_of_schedule(privileged=True)
        if not address:
            self.skipTest("the kernel hides its addresses from this user")
        [[place]] = self.ask(["kernel", "same"], [address + 1], privileged=True)
        self.assertEqual(place.name, "schedule")
        [[place]] = self.ask(["kernel", "other"], [address], privileged=True, warning="last boot")
        self.assertEqual(place.name, f"[kernel]+{address:#x}")

    def test_hidden_addresses(self):
        if self.address_of_schedule():
            self.skipTest("the kernel shows its addresses to this user")
        [[place]] = self.ask(["kernel", "same"], [16], warning="kptr_restrict")
        self.assertEqual(place.name, "[kernel]+0x10")


class PlantedPerfMap(Naming):
    def test_a_process_of_roots_is_not_named_by_a_file_that_a_user_linked(self):
        self.require_root()
        (self.dir / "vault").mkdir(0o700)
        secret = self.dir / "vault" / "map"
        secret.write_text("1000 10 canary\n")
        secret.chmod(0o600)
        self.assertEqual(self.ask(["jit", secret, 0], [0x1000], privileged=True)[0][0].name,
                         "canary")
        self.sh("ln -s vault folder")
        os.link(secret, self.dir / "hard")
        for path in ("folder/map", "hard"):
            (place,), = self.ask(["jit", path, 0], [0x1000], "may not read it", privileged=True)
            self.assertEqual(place.name, "[jit]+0x1000")
