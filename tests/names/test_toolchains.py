"""Functions, inlined calls and lines, from what each compiler and linker writes."""

import platform

from naming import Naming
from support import require

COLLECT = "-ffunction-sections -Wl,--gc-sections"
BUILDS = {
    **{f"{compiler}_{linker}_dwarf{version}":
       (compiler, f"-fuse-ld={linker} -gdwarf-{version} {COLLECT}")
       for compiler in ("gcc", "clang")
       for linker in ("bfd", "gold", "lld", "mold")
       for version in (4, 5)},
    **{f"{compiler}_{name}": (compiler, flags)
       for compiler in ("gcc", "clang")
       for name, flags in {"no_pie": "-fno-pie -no-pie",
                           "static": "-static",
                           "unoptimised": "-O0",
                           "dwarf2": "-gdwarf-2",
                           "dwarf64": "-gdwarf-5 -gdwarf64",
                           "zlib": "-gz=zlib"}.items()},
    "gcc_static_pie": ("gcc", "-static-pie"),
    "gcc_lto": ("gcc", "-flto"),
    "gcc_lto_dwarf4": ("gcc", "-flto -gdwarf-4"),
    "clang_lto": ("clang", "-flto -fuse-ld=lld"),
    "clang_thin_lto": ("clang", "-flto=thin -fuse-ld=lld"),
    **{f"clang_{target}": ("clang", f"--target={target}-linux-gnu -fuse-ld=lld -nostdlib -fPIC "
                                    f"-shared {flags}")
       for target, flags in {"i386": "", "aarch64": "", "powerpc": "",
                             "powerpc64": "-mabi=elfv2 -gz=zlib"}.items()},
}


class C(Naming):
    def test_units_of_two_compilers(self):
        self.sh("clang -O2 -g -c other.c")
        self.sh("gcc -O2 -g chain.c other.o -o chain")
        self.assert_whole(self.spots("chain"))

    def test_zstd_sections(self):
        spots = self.build()
        self.sh("objcopy --compress-debug-sections=zstd chain")
        self.assertIn("ZSTD", self.sh("readelf -t chain"))
        self.assert_whole(spots)

    def test_zdebug_sections(self):
        spots = self.build()
        self.sh("objcopy --compress-debug-sections=zlib-gnu chain")
        self.assertIn(".zdebug_info", self.sh("readelf -SW chain"))
        self.assert_whole(spots)

    def test_a_private_alias_does_not_hide_the_function(self):
        self.write("alias.h", 'static void a(int, int) __attribute__((alias("outer"), used));\n')
        self.sh("gcc -O2 -g -include alias.h -c chain.c")
        self.sh("gcc -O2 -g chain.o other.c -o chain")
        [[*_, place]] = self.frames("chain", [self.symbols("chain")["a"]])
        self.assertEqual(place.name, "outer")

    def test_a_clone_takes_its_base_name(self):
        self.build("-g0 -O3")
        clones = {name: at for name, at in self.symbols("chain").items()
                  if name.startswith("outer.")}
        self.assertTrue(clones)
        for name, address in clones.items():
            [[place]] = self.frames("chain", [address])
            self.assertEqual((place.name, place.system_name), ("outer", name))


def add_build(name, compiler, flags):
    def test(self):
        require(*(f"ld.{word[9:]}" for word in flags.split() if word.startswith("-fuse-ld=")))
        if "-gdwarf64" in flags and platform.architecture()[0] != "64bit":
            self.skipTest("64-bit DWARF needs a 64-bit target")
        self.assert_whole(self.build(flags, compiler))
    setattr(C, f"test_{name}", test)


for build_name, build in BUILDS.items():
    add_build(build_name, *build)


class Cxx(Naming):
    def check(self, command, twice, closure):
        self.sh(f"{command} -O2 -g shapes.cpp -o shapes")
        self.assert_chains(
            self.frames("shapes", self.spots("shapes", ("spot_area", "spot_overload"))),
            [("geometry::Box<int>::area(int) const", "area"),
             (f"geometry::(anonymous namespace)::Hidden::{twice}", "twice"),
             ("geometry::measure(int)", "measure")],
            [("geometry::Box<char>::area(char) const", "area"),
             (f"main::{closure}::operator()(int) const", "lambda")],
            [("geometry::measure(double)", "overload")])
        self.assertEqual(set(self.names("shapes", self.spots("shapes", "spot_both"))),
                         {"geometry::both()", "main;geometry::both()"})

    def test_gcc(self):
        self.check("g++", "twice", "{lambda(int)#1}")

    def test_gcc_split(self):
        self.check("g++ -gsplit-dwarf", "twice", "{lambda(int)#1}")

    def test_gcc_type_units(self):
        self.check("g++ -gsplit-dwarf -fdebug-types-section", "twice", "{lambda(int)#1}")

    def test_gcc_lto(self):
        self.check("g++ -flto -rdynamic", "twice", "{lambda(int)#1}")

    def test_clang(self):
        self.check("clang++", "twice(int)", "$_0")


class Rust(Naming):
    def check(self, flags, prefix, method):
        self.sh(f"rustc -O -g -C prefer-dynamic {flags} tally.rs")
        frames = self.frames("tally", self.spots("tally"))
        self.assert_chains(frames, [(method, "bump"), ("tally::counting::run", "run")])
        self.assertTrue(frames[0][1].system_name.startswith(prefix), frames)

    def test_legacy_mangling(self):
        self.check("", "_ZN", "tally::counting::Tally::bump")

    def test_v0_mangling(self):
        self.check("-C symbol-mangling-version=v0", "_R", "<tally::counting::Tally>::bump")
