"""Another CMake project fetches the source archive's files, and gets libticktally and no more."""

import re

from support import ROOT, Case, require


class Embedding(Case):
    privileged = True  # The checkout may be out of another user's reach.

    def setUp(self):
        super().setUp()
        require("git", "ninja")
        self.repository = self.dir / "repository"
        self.repository.mkdir()
        archive = self.execute(ROOT / "packaging/source", self.dir).stdout.strip()
        self.execute("tar", "-xf", archive, "-C", self.repository, "--strip-components=1")
        identity = ("-c", "user.name=test", "-c", "user.email=test@ticktally.invalid")
        for step in (("init", "-b", "main"), ("add", "-f", "."), ("commit", "-m", "Everything")):
            self.execute("git", *identity, *step, cwd=self.repository)

    def check(self, c_compiler, cxx_compiler, *options):
        require(c_compiler, cxx_compiler)
        self.execute("cmake", "-S", ROOT / "tests/install/embedding", "-B", "out", "-G", "Ninja",
                     f"-DREPOSITORY={self.repository.as_uri()}", f"-DEXAMPLES={ROOT}/examples",
                     *options, env={"CC": c_compiler, "CXX": cxx_compiler})
        self.execute("cmake", "--build", "out")
        for program in ("out/in-c", "out/in-c++"):
            self.assertRegex(self.execute(program).stdout, r"^[1-9]\d* (context|page)")

        cache = (self.dir / "out/CMakeCache.txt").read_text()
        self.assertNotRegex(cache, r"(?i)\n[^/\n]*(pkg_?config|zstd|iberty|curses|python|_awk)\w*:")
        self.assertNotIn("CMAKE_INSTALL_LIBDIR", cache)
        self.assertFalse((self.dir / "out/compile_commands.json").exists())
        self.execute("cmake", "--install", "out", "--prefix", self.dir / "prefix")
        self.assertEqual([path.name for path in self.dir.glob("prefix/**/*") if path.is_file()],
                         ["in-c"])
        commands = self.execute("ninja", "-C", "out", "-t", "commands", "in-c").stdout
        self.assertNotRegex(re.search(r".*examples/count\.c\n", commands)[0],
                            r" -(w|O\d|Wconversion|D_GNU|DTT_|fvisibility|std=|fPI)")
        return cache

    def test_with_gcc(self):
        cache = self.check("gcc", "g++", "-DCMAKE_BUILD_TYPE=Debug")
        self.assertIn("CMAKE_BUILD_TYPE:STRING=Debug\n", cache)

    def test_with_clang_and_no_build_type(self):
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", self.check("clang", "clang++"))
