"""Debug information that lies outside the binary, and files of the wrong build."""

import os

from naming import Naming


class Separate(Naming):
    def place(self, source, target):
        (self.dir / target).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / source).rename(self.dir / target)

    def search(self):
        return {"env": {"TICKTALLY_DEBUG_DIRS": f"{self.dir}/absent::{self.dir}/store"}}

    def test_by_build_id(self):
        spots = self.build("-gz")
        self.separate(link=False)
        self.place("chain.debug", self.build_id_path("store", "chain"))
        self.assert_nameless(spots)
        self.assert_whole(spots, **self.search())

    def test_by_debuglink_in_each_place(self):
        spots = self.build()
        self.separate()
        last = "chain.debug"
        for path in (last, ".debug/chain.debug", f"store{self.dir}/chain.debug",
                     "store/chain.debug"):
            self.place(last, path)
            self.assert_whole(spots, **self.search())
            last = path

    def test_another_build_is_never_used(self):
        spots = self.build()
        self.separate()
        self.build("-Wl,--build-id=0x0123456789", output="twin")
        self.separate("twin")
        self.sh("cp twin.debug chain.debug")
        self.place("twin.debug", self.build_id_path("store", "chain"))
        self.assert_nameless(spots, **self.search())

    def test_without_a_build_id_the_checksum_decides(self):
        spots = self.build("-Wl,--build-id=none")
        self.separate()
        self.assert_whole(spots)
        with open(self.dir / "chain.debug", "ab") as file:
            file.write(b"\0")
        self.assert_nameless(spots)

    def test_a_fifo_in_place_of_a_debug_file(self):
        spots = self.build()
        self.separate()
        os.unlink(self.dir / "chain.debug")
        os.mkfifo(self.dir / "chain.debug")
        self.assert_nameless(spots)

    def test_mini_debug_info(self):
        spots = self.build()
        self.embed_symbols()
        self.assert_symbols_only(spots)

    def check_dwz(self, flags):
        spots = self.build()
        self.share_with_dwz(flags)
        self.separate()
        self.assert_whole(spots)
        os.unlink(self.dir / "common")
        names = self.names("chain", spots, warning="dwz file .* is missing")
        self.assertEqual({name.split(";")[0] for name in names}, {"outer", "other", "main"})

    def test_dwz(self):
        self.check_dwz("")

    def test_dwz_in_standard_form(self):
        self.check_dwz("--dwarf-5")

    def test_the_c_library(self):
        libc = os.path.realpath(self.sh("gcc -print-file-name=libc.so.6").strip())
        exported = {row[2].split("@")[0]: int(row[0], 16)
                    for row in map(str.split, self.sh(f"nm -D {libc}").splitlines())
                    if len(row) == 3}
        wanted = ["malloc", "free", "read", "qsort", "printf"]
        frames = self.frames(libc, [exported[name] for name in wanted])
        self.assertEqual([frame[-1].name for frame in frames], wanted)
        if not frames[0][-1].file:
            self.skipTest("libc6-dbg is not installed")
        self.assertTrue(frames[0][-1].file.endswith("malloc.c"), frames[0])


class Split(Naming):
    def build_split(self, compiler, version, flags=""):
        self.sh(f"{compiler} -O2 -gdwarf-{version} -gsplit-dwarf {flags} -c chain.c other.c")
        self.sh(f"{compiler} chain.o other.o -o chain")
        return self.spots("chain")

    def check(self, compiler, version, packer):
        spots = self.build_split(compiler, version, "-ffunction-sections")
        self.assert_whole(spots)
        if packer:
            self.sh(f"{packer} chain.dwo other.dwo -o chain.dwp")
        self.sh("rm chain.dwo other.dwo")
        if packer:
            self.assert_whole(spots)
        else:
            self.assert_symbols_only(spots, warning=r"\.dwo is missing")

    def test_gcc_dwarf4(self):
        self.check("gcc", 4, "dwp")

    def test_gcc_dwarf5(self):
        self.check("gcc", 5, None)  # Neither packer of Debian 12 can take these.

    def test_clang_dwarf4(self):
        self.check("clang", 4, "llvm-dwp")

    def test_clang_dwarf5(self):
        self.check("clang", 5, "llvm-dwp")

    def test_objects_moved_with_the_binary(self):
        spots = self.build_split("gcc", 5)
        self.sh("mkdir moved")
        self.sh("mv chain chain.dwo other.dwo moved")
        self.assert_whole(spots, "moved/chain")

    def test_stale_objects_are_never_used(self):
        spots = self.build_split("gcc", 5)
        self.sh("gcc -O2 -g -gsplit-dwarf -Dleaf=renamed -c chain.c other.c")
        self.assert_symbols_only(spots, warning="of another build")


class Replaced(Naming):
    def test_by_another_build(self):
        spots = self.build(output="old")
        self.build("-Wl,--build-id=0x0123456789")
        self.assert_nameless(spots, recorded="old", warning="not the build that was recorded")

    def test_without_a_build_id_size_and_time_decide(self):
        spots = self.build("-Wl,--build-id=none", output="old")
        self.sh("cp -p old chain")
        self.assert_whole(spots, recorded="old")
        os.utime(self.dir / "chain", (1, 1))
        self.assert_nameless(spots, recorded="old", warning="not the build that was recorded")

    def test_by_nothing_a_fifo_or_text(self):
        spots = self.build(output="old")
        self.assert_nameless(spots, recorded="old", warning="No such file")
        os.mkfifo(self.dir / "fifo")
        self.assert_nameless(spots, "fifo", recorded="old", warning="not a regular file")
        self.write("text", "#!/bin/sh\n" * 20)
        self.assert_nameless(spots, "text", recorded="old", warning="not an ELF file")
