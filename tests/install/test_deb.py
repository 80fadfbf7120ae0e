"""The .deb and its manual pages, packed from the build under test."""

import gzip
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, Case, require
from support.fixtures import BUILD

PACKAGE_OF = {"libcapstone.so.4": "libcapstone4", "libcapstone.so.5": "libcapstone5",
              "libdebuginfod.so.1": "libdebuginfod1", "libncursesw.so.6": "libncursesw6",
              "libpfm.so.4": "libpfm4", "libtraceevent.so.1": "libtraceevent1"}


class Deb(Case):
    privileged = True

    @classmethod
    def setUpClass(cls):
        require("dpkg-deb", "dpkg-shlibdeps")
        folder = Path(tempfile.mkdtemp(prefix="ticktally-deb-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        printed = subprocess.check_output([ROOT / "packaging/deb", BUILD, folder], text=True)
        cls.deb = printed.strip()
        subprocess.check_call(["dpkg-deb", "--raw-extract", cls.deb, folder / "root"])
        cls.root = folder / "root"
        cls.command = cls.root / "usr/bin/ticktally"
        cls.pages = cls.root / "usr/share/man"

    def field(self, name):
        text = self.execute("dpkg-deb", "--field", self.deb, name).stdout
        return set(re.findall(r"(?:^|[,|] )([\w.+-]+)", text))

    def man(self, *page):
        require("man")
        done = self.execute("man", "--warnings", "-M", self.pages, *page, env={"MANWIDTH": "80"})
        self.assertEqual(done.stderr, "")
        return " ".join(done.stdout.split())

    def test_every_library_is_a_dependency(self):
        named = set(re.findall(r"lib[a-z]+\.so\.\d+", self.command.read_bytes().decode("latin1")))
        linked = set(re.findall(r"\(NEEDED\).*\[(lib.*)\]",
                                self.execute("readelf", "-d", self.command).stdout))
        self.assertEqual({PACKAGE_OF[name] for name in named - linked}, self.field("Recommends"))
        self.assertEqual(self.field("Depends"), {"libc6", "libdeflate0", "liblzma5", "libzstd1"})

    def test_files_are_roots_stripped_and_without_the_builds_paths(self):
        for line in self.execute("dpkg-deb", "--contents", self.deb).stdout.splitlines():
            self.assertRegex(line, r"^(lrwxrwxrwx|.rw.r-.r-.) root/root ")
        for binary in (self.command, *self.root.rglob("lib*.so")):
            self.assertNotIn(".symtab", self.execute("readelf", "-S", binary).stdout)
        for path in self.root.rglob("*"):
            if path.is_file():
                self.assertNotIn(os.fsencode(BUILD), path.read_bytes(), path)

    def test_each_command_has_a_page_with_its_options(self):
        overview = self.execute(self.command, "help").stdout
        commands = re.findall(r"^  (\w+)  +[A-Z]", overview, re.MULTILINE)
        self.assertIn("record", commands)
        contents = self.man("ticktally")
        for command in commands:
            self.assertIn(f"ticktally-{command}(1)", contents)
            page = self.man("1", f"ticktally-{command}")
            usage = self.execute(self.command, command, "--help").stdout
            for option in re.findall(r"--[a-z-]+", usage):
                self.assertIn(option, page)

    def test_each_function_leads_to_its_prototype_and_a_description(self):
        for header in self.root.glob("usr/include/ticktally/*.h"):
            found = re.findall(r"(\*/\n)?^TT_API ([^;(]*?\b(tt_\w+)\([^;]*;)", header.read_text(),
                               re.MULTILINE)
            page = self.man(found[0][2]).replace(" ", "")
            links = set()
            for comment, prototype, name in found:
                self.assertTrue(comment, f"{name} has no comment for its page")
                self.assertIn("".join(prototype.split()), page)
                links.add(gzip.decompress((self.pages / f"man3/{name}.3.gz").read_bytes()))
            self.assertEqual(len(links), 1)

    def test_mandoc_finds_no_fault(self):
        require("mandoc")
        pages = list(BUILD.glob("packaging/man?/ticktally*"))
        self.assertGreater(len(pages), 30)
        self.execute("mandoc", "-T", "lint", "-W", "warning", *pages)
