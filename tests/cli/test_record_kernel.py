"""Where it is permitted, kernel frames have names and continue the user's stack."""

from pathlib import Path

from support import Case


class Kernel(Case):
    privileged = True

    def test_names_are_the_same_from_the_cache(self):
        self.require_root()
        if int(Path("/proc/kallsyms").open().readline().split()[0], 16) == 0:
            self.skipTest("the kernel hides its addresses")
        caches = self.dir / "caches"
        caches.mkdir()
        cache = caches / "ticktally" / "kernel-symbols-2"

        def check():
            self.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60",
                        env={"XDG_CACHE_HOME": str(caches)})
            self.assert_share(self.folded(), r";__libc_start_main;.*;vfs_read;", 0.5)

        check()
        self.assertEqual(cache.stat().st_mode & 0o777, 0o600)
        check()
        another_boot = bytes(16) + cache.read_bytes()[16:].replace(b"vfs_read", b"vfs_dear")
        cache.write_bytes(another_boot)
        check()
        whole = cache.read_bytes()
        for size in (20, 1000, whole.index(b"vfs_read")):
            cache.write_bytes(whole[:size])
            check()
            self.assertEqual(cache.read_bytes(), whole)

    def test_a_stack_that_the_kernel_could_not_copy_is_not_called_too_deep(self):
        self.require_root()
        self.program("fresh_stack.c", name="fresh")
        self.record("./fresh", flags=("-q", "-e", "page-faults", "-c", "1"))
        cut = self.info()["stacks"]["cut"]
        self.assertGreater(cut.get("no_copy", 0), 50, cut)
        self.assertLess(cut.get("too_deep", 0), 10, cut)

    def test_nothing_is_left_in_another_users_home(self):
        self.require_root()
        self.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20")
        self.assertFalse((self.dir / ".cache").exists())
