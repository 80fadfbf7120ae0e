"""What the tests of names share: building the programs, and asking the driver."""

import functools
import os
import re
import shutil
from collections import namedtuple
from pathlib import Path

from support import Case, require
from support.case import reachable_copy
from support.fixtures import BUILD

SOURCES = Path(__file__).resolve().parent / "programs"
Place = namedtuple("Place", "name file line system_name declared_file declared_line")


@functools.cache
def tool(name):
    return reachable_copy(BUILD / "tests" / "names" / f"names-{name}")


@functools.cache
def marks():
    """The file and line of each @ comment."""
    return {mark: (source.name, number)
            for source in SOURCES.iterdir()
            for number, line in enumerate(source.read_text().splitlines(), 1)
            for mark in re.findall(r"/[*/] @(\w+)", line)}


class Naming(Case):
    def setUp(self):
        super().setUp()
        for source in SOURCES.iterdir():
            self.give(shutil.copy(source, self.dir))

    def sh(self, command):
        """Runs a command whose words hold no spaces."""
        words = command.split()
        require(words[0])
        return self.execute(*words).stdout

    def build(self, flags="", compiler="gcc", output="chain"):
        self.sh(f"{compiler} -O2 -g -Wl,--build-id chain.c other.c -o {output} {flags}")
        return self.spots(output)

    def symbols(self, binary):
        rows = (line.split() for line in self.sh(f"nm {binary}").splitlines())
        return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}

    def build_id(self, file):
        return re.search(r"Build ID: (\w+)", self.sh(f"readelf -n {file}"))[1]

    def build_id_path(self, directory, file):
        digits = self.build_id(file)
        return f"{directory}/.build-id/{digits[:2]}/{digits[2:]}.debug"

    def spots(self, binary, prefix="spot_"):
        found = [address for name, address in self.symbols(binary).items()
                 if name.startswith(prefix)]
        self.assertTrue(found)
        return sorted(set(found))

    def ask(self, arguments, addresses, warning=None, **options):
        """The locations of each address. There must be no warning, or one that matches."""
        output = self.execute(tool("driver"), *arguments,
                              input="".join(f"{address:x}\n" for address in addresses),
                              **options).stdout
        frames, warnings = [[] for _ in addresses], []
        for line in output.splitlines():
            first, *fields = line.split("\t")
            if first == "warning":
                warnings += fields
            else:
                frames[int(first)].append(Place(*fields))
        self.assertEqual(len(warnings), 1 if warning else 0, warnings)
        if warning:
            self.assertRegex(warnings[0], warning)
        return frames

    def frames(self, binary, addresses, recorded=None, **options):
        return self.ask(["file", self.dir / binary, recorded or binary], addresses, **options)

    def names(self, *arguments, **options):
        """The names at each address, outermost first and joined by semicolons."""
        return [";".join(place.name for place in reversed(frame))
                for frame in self.frames(*arguments, **options)]

    def assert_chains(self, frames, *expected):
        """Each expected chain lists (function, the mark of its line), innermost first."""
        self.assertEqual(
            {tuple((place.name, os.path.normpath(place.file), int(place.line)) for place in frame)
             for frame in frames},
            {tuple((name, str(self.dir / marks()[mark][0]), marks()[mark][1])
                   for name, mark in chain) for chain in expected})

    def assert_whole(self, spots, binary="chain", **options):
        """Checks all that is known about the program that `build` makes."""
        frames = self.frames(binary, spots, **options)
        self.assert_chains(frames,
                           [("leaf", "leaf"), ("middle", "middle"), ("outer", "outer")],
                           [("leaf", "leaf"), ("other", "other")],
                           [("main", "main")])
        self.assertEqual({(Path(frame[0].declared_file).name, int(frame[0].declared_line))
                          for frame in frames if frame[0].name == "leaf"},
                         {marks()["leaf_declared"]})

    def assert_symbols_only(self, spots, binary="chain", **options):
        self.assertEqual(set(self.names(binary, spots, **options)), {"outer", "other", "main"})

    def assert_nameless(self, spots, binary="chain", **options):
        for name in self.names(binary, spots, **options):
            self.assertRegex(name, rf"^{Path(binary).name}\+0x[0-9a-f]+$")

    def separate(self, binary="chain", link=True):
        """Moves the symbols and the debug information to BINARY.debug."""
        self.sh(f"objcopy --only-keep-debug {binary} {binary}.debug")
        self.sh(f"objcopy --strip-all {binary}" + f" --add-gnu-debuglink={binary}.debug" * link)

    def embed_symbols(self):
        """Strips the program and gives it MiniDebugInfo."""
        self.sh("objcopy --only-keep-debug chain mini")
        self.sh("objcopy --strip-debug mini")
        self.sh("xz mini")
        self.sh("objcopy --strip-all --add-section .gnu_debugdata=mini.xz chain")

    def share_with_dwz(self, flags=""):
        """Moves what the program has in common with its twin to the file `common`."""
        self.sh("cp chain twin")
        self.sh(f"dwz {flags} -m common -M common chain twin")
