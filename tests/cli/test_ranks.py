"""Many machines: names by rank, merged hosts and ranks, and a real MPI job."""

import gzip
import json
import os
import re

from support.case import ticktally_path
from support.fixtures import require
from support.made_up import MS, MadeUpCase, samples

STEP = {"SLURM_PROCID": "5", "SLURM_STEP_ID": "0"}


class Names(MadeUpCase):
    def written(self, *arguments, **options):
        before = set(os.listdir(self.dir))
        self.ticktally(*arguments, "--", "true", **options)
        [name] = set(os.listdir(self.dir)) - before
        return name

    def test_each_launcher_gives_the_rank(self):
        for rank, variable in enumerate(["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID",
                                         "MV2_COMM_WORLD_RANK"]):
            env = STEP | {variable: str(rank)}
            self.assertEqual(self.written("stat", "-n", "-o", "%r", env=env), str(rank))
        self.assertEqual(self.written("stat", "-n", "-o", "%r", env=STEP), "5")

    def test_what_is_no_rank(self):
        self.require_perf()
        for env in ({}, {"SLURM_PROCID": "0"}, STEP | {"SLURM_STEP_ID": "4294967290"},
                    STEP | {"SLURM_PTY_PORT": "1"}, {"PMI_RANK": ""}, {"PMI_RANK": "-1"}):
            refused = self.ticktally("record", "-o", "%r", "--", "true", env=env, status=125)
            self.assertIn("no launcher", refused.stderr)
            self.record("true", env=env)
            self.assertEqual(self.info()["ranks"], [])

    def test_host_pid_and_other_percents(self):
        self.require_perf()
        self.assertRegex(self.written("record", "-o", "%h-%p-%%r-%x-100%"),
                         rf"^{re.escape(os.uname().nodename)}-\d+-%r-%x-100%$")

    def test_a_name_that_ranks_share_is_pointed_out(self):
        for name, warned in [("same", True), ("own.%r", False), ("own-1", False), ("-", False)]:
            done = self.ticktally("stat", "-n", "-o", name, "--", "true", env={"PMI_RANK": "1"})
            self.assertEqual("overwrite" in done.stderr, warned, name)


class Merged(MadeUpCase):
    """Four ranks on two hosts, all with pid 100. Rank 3 has no samples."""

    def setUp(self):
        super().setUp()
        work = [samples(2, "main solve") + samples(3, "main wait"),
                samples(4, "main solve") + samples(1, "main wait"),
                samples(10, "main solve solve"), []]
        for rank, its_samples in enumerate(work):
            self.make(its_samples, f"{rank}.tally", host=f"node{rank // 2}", rank=rank)
        self.ticktally("merge", "-o", "a.tally", "1.tally", "0.tally")
        self.ticktally("merge", "-o", "profile.tally", "3.tally", "a.tally", "2.tally")

    def spread(self, *arguments):
        return [(row["name"], row["min"] / MS, row["min_at"], row["mean"] / MS, row["max"] / MS,
                 row["max_at"]) for row in self.json("report", *arguments)["functions"]]

    def test_functions_across_ranks_and_hosts(self):
        self.assertEqual(self.spread("--by", " Rank"),
                         [("solve", 0, "3", 4, 10, "2"), ("wait", 0, "2", 1, 3, "0")])
        self.assertEqual(self.spread("--by", "rank", "--sort", "total")[:2],
                         [("solve", 0, "3", 4, 10, "2"), ("main", 0, "3", 5, 10, "2")])
        self.assertCountEqual(self.spread("--by", "host"), [
            ("solve", 6, "node0", 8, 10, "node1"), ("wait", 0, "node1", 2, 4, "node0")])
        self.assertRegex(self.report("--by", "rank"), r"\+150% +0 +3 +4.00 ms +10.0 ms +2 +solve")

    def test_filters_narrow_what_is_compared(self):
        for filters in (["--host", "NODE0"], ["--rank", "0", "--rank", "1"]):
            self.assertEqual(self.spread("--by", "rank", *filters),
                             [("solve", 2, "0", 3, 4, "1"), ("wait", 1, "1", 2, 3, "0")])
        self.assertIn("ranks with samples are", self.refusal("report", "--rank", "9"))

    def test_a_recording_without_ranks(self):
        self.make(samples(50, "main solve"), "plain.tally")
        self.assertIn("no ranks", self.refusal("report", "plain.tally", "--by", "rank"))
        self.ticktally("merge", "-o", "mixed.tally", "0.tally", "plain.tally")
        self.assertEqual([row["name"] for row in
                          self.json("report", "mixed.tally", "--by", "rank")["ranks"]],
                         ["[no rank]", "0"])

    def test_info(self):
        info = self.info()
        self.assertEqual((info["host"], info["hosts"], info["ranks"]),
                         (None, ["node0", "node1"], [0, 1, 2, 3]))
        self.assertRegex(self.ticktally("info").stdout, r"Hosts +2: node0, node1\nRanks +4: 0-3")

    def test_equal_ids_stay_apart(self):
        for key, rows in [("process", "processes"), ("thread", "threads")]:
            self.assertCountEqual(
                [(row["host"], row["rank"]) for row in self.json("report", "--by", key)[rows]],
                [("node0", "0"), ("node0", "1"), ("node1", "2")])

        def exported(to):
            self.ticktally("export", "--format", to, "-o", to)
            content = (self.dir / to).read_bytes()
            return gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content

        threads = json.loads(exported("firefox"))["threads"]
        self.assertIn("app (rank 2, node1)", [thread["processName"] for thread in threads])
        self.assertIn(b"[process 100] app (rank 1, node0)", exported("callgrind"))
        self.assertIn(b"app_(rank_1,_node0) 100/100", exported("script"))
        self.assertIn(b"node1", exported("pprof"))


class Job(MadeUpCase):
    def test_the_slow_rank_is_found(self):
        require("mpirun", "mpicc")
        self.require_perf()
        done = self.execute(
            "mpirun", "-n", 4, "--oversubscribe", "--host", "localhost:4", "--mca", "pml", "ob1",
            "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", ticktally_path(),
            "record", "--", self.program("unbalanced.c", compiler="mpicc"), 2,
            env={"TMPDIR": str(self.dir), "HWLOC_COMPONENTS": "-gl,-opencl"})
        self.assertEqual(done.stderr.count("ticktally: wrote"), 1, done.stderr)
        self.assertIn("merge -o profile.tally profile.*.tally", self.refusal("report"))
        self.ticktally("merge", "-o", "profile.tally", *(f"profile.{n}.tally" for n in range(4)))
        info = self.info()
        self.assertEqual((info["ranks"], info["traced"]), ([0, 1, 2, 3], False))
        rows = self.json("report", "--by", "rank")["functions"]
        self.assertEqual((rows[0]["name"], rows[0]["max_at"]), ("compute", "2"))
        self.assertGreater(rows[0]["imbalance"], 0.8)
        [even] = [row for row in rows if row["name"] == "prepare"]
        self.assertLess(even["imbalance"], 0.6)
        self.assertIn("above the mean is rank 2", self.report("--by", "rank"))
