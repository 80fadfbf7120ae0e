"""A binary that is replaced or deleted, during the recording or after it, changes nothing."""

from support import Case
from support.stacks import MAIN

CHANGES = {
    "deleted": "rm app",
    "renamed over": "mv other app",
    "overwritten in place": "cat other >app",
    "emptied": ": >app",
}


class Binaries(Case):
    def prepare(self, *flags):
        self.program("spin.c", flags=("-DLEAF=original", *flags), name="app")
        self.program("spin.c", flags=("-DLEAF=replacement", *flags), name="other")

    def assert_app_is_original(self):
        self.assert_share(self.through(self.folded(), "^app;"), f"{MAIN}original(;|$)", 0.9)

    def test_changed_after_the_recording(self):
        for name, change in CHANGES.items():
            with self.subTest(name):
                self.prepare()
                self.record("./app", 100)
                before = self.folded()
                self.execute("sh", "-c", change)
                self.assertEqual(self.folded(), before)
                self.assert_app_is_original()

    def test_changed_after_its_run_but_before_the_recording_ends(self):
        for name, change in CHANGES.items():
            with self.subTest(name):
                self.prepare()
                self.record("sh", "-c", f"./app 200; {change}")
                self.assert_app_is_original()

    def test_changed_while_it_runs(self):
        for name in ("deleted", "renamed over"):  # The kernel forbids writing to it.
            with self.subTest(name):
                self.prepare()
                recorder = self.start_waiting("./app", 0, 150)
                self.execute("sh", "-c", CHANGES[name])
                self.finish(recorder)
                self.assert_app_is_original()

    def test_two_builds_run_from_one_path(self):
        for change in ("renamed over", "overwritten in place"):
            for build_id in ("sha1", "none"):
                with self.subTest(change, build_id=build_id):
                    self.prepare(f"-Wl,--build-id={build_id}")
                    self.record("sh", "-c", f"./app 150; {CHANGES[change]}; ./app 150")
                    stacks = self.through(self.folded(), "^app;")
                    self.assert_share(stacks, f"{MAIN}original", 0.3, 0.7)
                    self.assert_share(stacks, f"{MAIN}replacement", 0.3, 0.7)

    def prepare_large(self):
        """Too large to be copied before a writer comes."""
        self.prepare()
        self.execute("truncate", "--size=20M", "app")

    def test_a_large_binary_that_changes(self):
        for change in ("cp other app", "touch app; sleep 0.3; ./app 100; rm app"):
            with self.subTest(change):
                self.prepare_large()
                self.record("sh", "-c", f"./app 100; {change}")
                self.assert_app_is_original()

    def test_a_build_that_returns_after_another(self):
        self.prepare()
        # No sample hits the first run, so nothing protects its file.
        self.record("sh", "-c", "cp app saved; ./app 0; sleep 0.1; cp other app; mv saved app; "
                    "./app 500", flags=("-q", "-F", 100))
        self.assert_app_is_original()

    def check_library_unlinked_right_after_dlopen(self, leaf):
        library = self.program("plugin.c", flags=("-shared", "-fPIC"))
        self.record(self.program("plugin_host.c"), "unlink", library)
        self.assertFalse(library.exists())
        self.assert_share(self.folded(), f"{MAIN}use;entry;({leaf})(;|$)", 0.9)

    def test_an_unlinked_library_keeps_its_stacks_and_exported_names(self):
        # An ordinary user can read only what the loader mapped, which has no local symbols.
        self.check_library_unlinked_right_after_dlopen(r"leaf|plugin\+0x[0-9a-f]+")

    def test_an_unlinked_library_keeps_all_its_names_for_root(self):
        self.require_root()
        self.privileged = True
        self.require_tool_works("sh", "-c", "cat /proc/$$/map_files/* >/dev/null")
        self.check_library_unlinked_right_after_dlopen("leaf")

    def test_a_malformed_binary_costs_only_its_own_names(self):
        self.prepare()
        image = bytearray((self.dir / "app").read_bytes())
        sections = int.from_bytes(image[0x28:0x30], "little")  # The loader never reads them.
        image[sections:] = b"\xa5" * (len(image) - sections)
        self.write("app", bytes(image), 0o755)
        self.record("sh", "-c", "./app 100; ./other 100")
        stacks = self.folded()
        self.through(stacks, "^app;")
        self.assert_share(self.through(stacks, "^other;"), f"{MAIN}replacement", 0.9)
