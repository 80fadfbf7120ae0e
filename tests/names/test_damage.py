"""A damaged file costs names and gives a warning; it never crashes or hangs."""

import os
import re
import struct

from naming import Naming, tool

ROUNDS = int(os.environ.get("TICKTALLY_MUTATIONS", 400))


class Damage(Naming):
    def mutate(self, binary, victim):
        warned = int(self.execute(tool("mutate"), self.dir / binary, victim, ROUNDS).stdout)
        self.assertGreater(warned, 0)
        self.assertLess(warned, ROUNDS)

    def overwrite(self, section, offset, data):
        table = self.sh("readelf -SW chain")
        start = int(re.search(rf" {re.escape(section)} +\w+ +\w+ (\w+)", table)[1], 16)
        with open(self.dir / "chain", "r+b") as file:
            file.seek(start + offset)
            file.write(data)

    def test_bad_dwarf_leaves_the_symbols(self):
        spots = self.build()
        self.overwrite(".debug_abbrev", 0, b"\xff" * 64)
        names = self.names("chain", spots, warning="chain is damaged")
        self.assertEqual({name.split(";")[0] for name in names}, {"outer", "other", "main"})

    def test_a_section_that_claims_to_unpack_to_a_terabyte(self):
        spots = self.build("-gz")
        self.overwrite(".debug_info", 8, struct.pack("Q", 1 << 40))
        self.assert_symbols_only(spots, warning="chain is damaged")

    def test_a_debug_file_of_holes_is_not_read(self):
        spots = self.build()
        self.separate()
        os.truncate(self.dir / "chain.debug", 1 << 30)
        self.assert_whole(spots)
        os.truncate(self.dir / "chain.debug", (1 << 30) + 1)
        self.assert_nameless(spots)

    def test_more_sections_than_the_limit(self):
        spots = self.build()
        image = bytearray((self.dir / "chain").read_bytes())
        headers, = struct.unpack_from("Q", image, 0x28)  # e_shoff
        struct.pack_into("H", image, 0x3c, 0)  # e_shnum, which sends the reader to the first header
        struct.pack_into("Q", image, headers + 0x20, (1 << 20) + 1)
        os.truncate(self.write("chain", image), 80 << 20)
        self.assert_nameless(spots, warning="chain is damaged")

    def test_gcc(self):
        self.sh("g++ -O2 -g -Wl,--build-id shapes.cpp -o shapes")
        self.mutate("shapes", "shapes")

    def test_gcc_lto_dwarf4(self):
        self.build("-flto -gdwarf-4")
        self.mutate("chain", "chain")

    def test_clang(self):
        self.sh("clang++ -O2 -g -Wl,--build-id -ffunction-sections shapes.cpp -o shapes")
        self.mutate("shapes", "shapes")

    def test_stubs(self):
        self.sh("gcc -O1 -shared -fPIC -Wl,--build-id stubs.c -o lib")
        self.mutate("lib", "lib")

    def test_compressed_debug_file(self):
        self.build("-gz")
        self.separate()
        self.mutate("chain", "chain.debug")

    def test_mini_debug_info(self):
        self.build()
        self.embed_symbols()
        self.mutate("chain", "chain")

    def test_dwz_file(self):
        self.build()
        self.share_with_dwz()
        self.mutate("chain", "common")

    def test_package(self):
        self.sh("clang -O2 -g -gsplit-dwarf -c chain.c other.c")
        self.sh("clang -Wl,--build-id chain.o other.o -o chain")
        self.sh("llvm-dwp chain.dwo other.dwo -o chain.dwp")
        self.sh("rm chain.dwo other.dwo")
        self.mutate("chain", "chain.dwp")
