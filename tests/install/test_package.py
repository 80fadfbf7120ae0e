"""The installed tree serves programs outside the checkout, even after it has been moved."""

import re
import shutil

from support import ROOT, Case
from support.fixtures import BUILD

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
LANGUAGES = (("gcc", "-std=c11", "-xc"), ("g++", "-std=c++11", "-xc++"))


class Package(Case):
    privileged = True  # The build tree may be out of another user's reach.

    def setUp(self):
        super().setUp()
        self.execute("cmake", "--install", BUILD, "--prefix", self.dir / "first")
        self.prefix = (self.dir / "first").rename(self.dir / "moved")
        self.lib = next(self.prefix.rglob("libticktally.so")).parent
        shutil.copytree(ROOT / "tests/install/consumer", self.dir / "consumer")

    def pkg_config(self, *arguments):
        env = {"PKG_CONFIG_LIBDIR": str(self.lib / "pkgconfig")}
        return self.execute("pkg-config", *arguments, env=env).stdout.split()

    def assert_consumer_runs(self, path, **options):
        version, cause = self.execute(path, **options).stdout.splitlines()
        self.assertEqual([version], self.pkg_config("--modversion", "ticktally"))
        self.assertIn("absent.tally", cause)

    def dynamic(self, library, tag):
        text = self.execute("readelf", "-d", self.lib / library).stdout
        return re.findall(rf"\({tag}\).*\[(.*)\]", text)

    def exported(self, library):
        text = self.execute("nm", "-D", "--defined-only", self.lib / library).stdout
        return set(re.findall(r" [^A] (\w+)", text))

    def test_the_command_runs(self):
        self.assertIn(self.pkg_config("--modversion", "ticktally")[0],
                      self.execute(self.prefix / "bin/ticktally", "--version").stdout)

    def test_consumers_build_with_pkg_config(self):
        flags = self.pkg_config("--cflags", "--libs", "ticktally-profile")
        for language in LANGUAGES:
            with self.subTest(language):
                self.execute(*language, *STRICT, "consumer/consumer.c", *flags)
                self.assert_consumer_runs("./a.out", env={"LD_LIBRARY_PATH": str(self.lib)})

    def test_the_examples_build_with_pkg_config_and_count(self):
        flags = self.pkg_config("--cflags", "--libs", "ticktally")
        for language, example in zip(LANGUAGES, ("count.c", "count.cpp"), strict=True):
            with self.subTest(example):
                shutil.copy(ROOT / "examples" / example, self.dir)
                self.execute(*language, *STRICT, example, *flags)
                done = self.execute("./a.out", env={"LD_LIBRARY_PATH": str(self.lib)})
                self.assertRegex(done.stdout, r"^[1-9]\d* (context switches|page-faults)")

    def test_consumers_build_with_cmake(self):
        for c_compiler, cxx_compiler in (("gcc", "g++"), ("clang", "clang++")):
            out = f"out-{c_compiler}"
            self.execute("cmake", "-S", "consumer", "-B", out, f"-DCMAKE_PREFIX_PATH={self.prefix}",
                         env={"CC": c_compiler, "CXX": cxx_compiler})
            self.execute("cmake", "--build", out)
            self.assert_consumer_runs(f"{out}/in-c")
            self.assert_consumer_runs(f"{out}/in-c++")

    def test_each_header_stands_alone(self):
        headers = sorted(self.prefix.glob("include/ticktally/*.h"))
        self.assertIn("ticktally.h", [header.name for header in headers])
        for language in LANGUAGES:
            self.execute(*language, *STRICT, "-fsyntax-only", *headers,
                         *self.pkg_config("--cflags", "ticktally"))

    def test_all_headers_go_together(self):
        """compare.h and doctor.h once gave one name to different types."""
        headers = sorted(self.prefix.glob("include/ticktally/*.h"))
        self.write("all.c", "".join(f"#include <ticktally/{path.name}>\n" for path in headers))
        for language in LANGUAGES:
            self.execute(*language, *STRICT, "-fsyntax-only", "all.c",
                         *self.pkg_config("--cflags", "ticktally"))

    def test_every_released_name_keeps_its_library_and_version(self):
        for library in ("libticktally", "libticktally-profile"):
            released = (ROOT / f"tests/install/released/{library}.symbols").read_text().split()
            text = self.execute("nm", "-D", "--defined-only", self.lib / f"{library}.so").stdout
            self.assertEqual(set(released) - set(text.replace("@@", "@").split()), set())

    def test_libticktally_needs_only_libc(self):
        needed = self.dynamic("libticktally.so", "NEEDED")
        self.assertEqual([name for name in needed if not name.startswith("ld")], ["libc.so.6"])

    def test_the_libraries_have_sonames(self):
        for library in ("libticktally.so", "libticktally-profile.so"):
            self.assertEqual(self.dynamic(library, "SONAME"), [f"{library}.0"])
        self.assertIn("libticktally.so.0", self.dynamic("libticktally-profile.so", "NEEDED"))

    def test_exactly_the_public_names_are_exported_and_each_once(self):
        headers = "".join(path.read_text() for path in self.prefix.glob("include/ticktally/*.h"))
        public = set(re.findall(r"^TT_API\b[^;(]*?\b(tt_\w+)\s*\(", headers, re.MULTILINE))
        core, profile = self.exported("libticktally.so"), self.exported("libticktally-profile.so")
        self.assertEqual(core & profile, set())
        self.assertEqual(core | profile, public)
