"""A program records itself between two calls of the library."""

from support import Case
from support.fixtures import BUILD
from support.folded import total


class Profiler(Case):
    def setUp(self):
        super().setUp()
        self.require_perf()
        built = BUILD / "tests" / "profiler" / "profiles_itself"
        self.app = self.write("app", built.read_bytes(), 0o755)

    def test_every_thread_is_sampled_once_and_only_between_the_calls(self):
        self.execute(self.app, "first.tally", "second.tally")
        for name in ("first.tally", "second.tally"):
            stacks = self.folded(name)
            self.assertTrue(self.info(name)["finished"])
            self.assert_none(stacks, r";outside(;|$)|^ticktally;")
            for work in ("in_main", "in_old_thread", "in_new_thread", "in_child"):
                with self.subTest(f"{name}: {work}"):
                    inside = self.through(stacks, f";{work}(;|$)", 120)
                    self.assertLess(total(inside), 300)
                    self.assert_none(inside, r"\[cut\]")

    def test_an_output_that_cannot_be_written_is_an_error_at_the_start(self):
        done = self.execute(self.app, "missing/profile.tally", status=1)
        self.assertIn("missing/profile.tally", done.stderr)
