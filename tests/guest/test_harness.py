"""A failure in the guest reaches the host."""

import unittest

from support.guest import Job, boot, verdicts


class Harness(unittest.TestCase):
    def test_jobs_that_fail_keep_their_status_and_output(self):
        missing, refused = boot({}, [Job(("missing",)), Job(("init",), user=0)])
        self.assertEqual(missing, (127, "init: missing: No such file or directory\n"))
        self.assertEqual(refused.status, 1)
        self.assertIn("only as a guest's init", refused.output)

    def test_a_job_without_a_verdict_is_a_failure(self):
        with self.assertRaisesRegex(AssertionError, "(?s)1 of 2 jobs.*Kernel panic"):
            verdicts("@@ job 0\n\n@@ verdict 0: 0\n\n@@ job 1\nKernel panic\n", 2)
