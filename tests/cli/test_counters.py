"""The counter library's own tests hold without privileges, and without perf events."""

import errno

from support import Case
from support.fixtures import BUILD


class Counters(Case):
    def setUp(self):
        super().setUp()
        self.tests = self.write("tests", (BUILD / "tests/counters_test").read_bytes(), 0o755)

    def test_without_privileges(self):
        self.execute(self.tests)

    def test_under_a_seccomp_filter(self):
        self.execute(self.program("deny_perf.c"), errno.EPERM, self.tests)
