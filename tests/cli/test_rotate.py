"""record --rotate."""

import gzip
import http.server
import os
import re
import threading
from datetime import datetime

from support import ROOT, Case, require, ticktally_path
from support.folded import total


class Rotating(Case):
    def windows(self, folder="."):
        return sorted((self.dir / folder).glob("*.tally"))

    def rotate(self, *command, flags=()):
        return self.record(*command, flags=("--rotate", "0.2", *flags))

    def test_windows_are_finished_named_and_without_a_gap(self):
        spin = self.program("spin.c")
        done = self.rotate(spin, 1000)
        spin.unlink()
        windows = self.windows()
        self.assertGreaterEqual(len(windows), 3)
        self.assertCountEqual(os.listdir(self.dir), [window.name for window in windows])
        self.assertIn(windows[-1].name, done.stderr)
        stacks = []
        for window in windows:
            self.assertRegex(window.name, r"^profile\.\d{8}-\d{6}\.\d{3}\.tally$")
            self.assertTrue(self.info(window)["finished"])
            stacks += self.folded(window)
        self.assert_share(stacks, r"^spin;_start;.*;main;spin", 0.98)
        self.assertAlmostEqual(total(stacks), 1000, delta=100)

    def test_every_event_is_in_exactly_one_window(self):
        def faults(*files):
            return sum(total([stack for stack in self.folded(file) if ";touch" in stack.text])
                       for file in files)

        toucher = self.program("toucher.c")
        self.rotate(toucher, 1000, flags=("-q", "-e", "page-faults", "-c", "1"))
        windows = self.windows()
        self.assertGreaterEqual(len(windows), 3)
        self.assertEqual(faults(*windows), 1000)
        for window in windows[1:-1]:
            rows = self.json("report", window, "--by", "mapping")["values"]
            self.assertNotIn("[unknown]", [row["name"] for row in rows])

    def test_only_the_last_of_its_own_files_are_kept(self):
        earlier = self.write("server.20200101-000000.000.tally", "of another run")
        self.rotate("sleep", "1.1", flags=("-q", "--keep", "2", "-o", "server.tally"))
        self.assertEqual(len(self.windows()), 3)
        self.assertEqual(self.windows()[0], earlier)

    def test_a_long_wait_has_its_stack_in_every_window(self):
        self.record("sleep", "2", flags=("-q", "--off-cpu", "--rotate", "0.5"))
        for window in self.windows()[1:3]:
            self.assert_share(self.folded(window), r"nanosleep", 0.95)

    def test_a_vanished_folder_is_a_failure(self):
        self.require_perf()
        self.execute("mkdir", "gone")
        done = self.ticktally("record", "--rotate", "60", "-o", "gone/x", "--", "sh", "-c",
                              "until rm gone/*.part; do sleep 0.01; done; rmdir gone", status=125)
        self.assertIn("cannot write gone/x.", done.stderr)

    def test_the_last_window_is_finished_if_no_other_can_begin(self):
        require("prlimit")
        self.require_perf()
        starve = ("prlimit --pid $PPID --nofile=4:; "
                  "for i in $(seq 100); do ls *.part || break; sleep 0.1; done")
        done = self.ticktally("record", "--rotate", "0.5", "--", "sh", "-c", starve, status=125)
        self.assertIn("cannot write", done.stderr)
        self.assertCountEqual(os.listdir(self.dir), [window.name for window in self.windows()])
        self.assertTrue(self.info(self.windows()[-1])["finished"])

    def test_a_full_disk_costs_samples_but_does_not_end_it(self):
        self.require_perf()
        self.execute("mkdir", "disk")
        on_small_disk = ("unshare", "--map-root-user", "--mount", "sh", "-c",
                         'mount -t tmpfs -o size=2m none disk || exit; cd disk; "$@"; '
                         'status=$?; cp -r . ..; exit $status', "sh")
        self.require_tool_works(*on_small_disk, "true")
        self.program("toucher.c")
        self.write("script", """
            has_a_window() { ls -l /proc/$1/fd | grep -q /disk/; }
            until ls *.tally; do sleep 0.05; done
            while cat /dev/zero >>filler; has_a_window $1; do sleep 0.1; done
            ../toucher 200
            sleep 0.6
            rm filler
            until has_a_window $1; do sleep 0.1; done
            ../toucher 100""")
        done = self.execute(*on_small_disk, ticktally_path(), "record", "--rotate", "0.2", "-e",
                            "page-faults:u", "-c", "1", "--stack-copy", "512", "--", "sh", "-c",
                            "timeout 60 sh ../script $PPID", status=125)
        lost = int(re.search(r"the disk was full.*samples lost: (\d+)", done.stderr)[1])
        self.assertGreaterEqual(lost, 200)
        stacks = [stack for window in self.windows() for stack in self.folded(window)]
        self.assertEqual(total(self.through(stacks, ";touch$")), 100)
        self.assertEqual(self.info(self.windows()[0])["warnings"], [])
        self.assertRegex("\n".join(self.info(self.windows()[-1])["warnings"]),
                         rf"the disk was full.* {lost}\b")

    def test_no_window_is_squeezed_by_a_late_one(self):
        self.rotate("sh", "-c", "for pause in 21 25 29 33 37; do sleep 0.1; kill -STOP $PPID; "
                    "sleep 0.$pause; kill -CONT $PPID; done; sleep 0.2", flags=("-q",))
        starts = [datetime.strptime(window.name, "profile.%Y%m%d-%H%M%S.%f.tally")
                  for window in self.windows()]
        self.assertGreater(len(starts), 1)
        for start, following in zip(starts, starts[1:]):
            self.assertGreater((following - start).total_seconds(), 0.098)

    def test_refusals(self):
        for flags, cause in [(["--keep", "3"], "--rotate"), (["--rotate", "0"], "at least 0.1"),
                             (["--rotate", "1", "-o", "-"], "cannot go to"),
                             (["--rotate", "1", "-o", "nowhere/x.tally"], "nowhere")]:
            with self.subTest(flags):
                done = self.ticktally("record", *flags, "--", "true", status=125)
                self.assertIn(cause, done.stderr)
                self.assertEqual(os.listdir(self.dir), [])

    def test_a_descriptor_is_refused_even_if_it_is_a_files(self):
        for path in ("/dev/stdin", "/proc/self/fd/0"):
            with self.subTest(path), open(self.write("input", "")) as file:
                done = self.ticktally("record", "--rotate", "1", "-o", path, "--", "true",
                                      stdin=file, status=125)
                self.assertIn("cannot go to", done.stderr)

    def test_the_manuals_loop_sends_each_window(self):
        require("curl")
        bodies = []

        class Ingest(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.end_headers()

        server = http.server.HTTPServer(("127.0.0.1", 0), Ingest)
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.execute("mkdir", "profiles")
        self.rotate(self.program("spin.c"), 500, flags=("-q", "-o", "profiles/server.tally"))
        count = len(self.windows("profiles"))
        loop = re.search(r"```sh\n(.*?)```", (ROOT / "docs/always-on.md").read_text(), re.S)[1]
        self.execute("sh", "-c", loop, env={"SERVER": f"http://127.0.0.1:{server.server_port}",
                                            "PATH": f"{ticktally_path().parent}:/usr/bin:/bin"})
        self.assertEqual((len(bodies), self.windows("profiles")), (count, []))
        self.assertIn(b"spin", gzip.decompress(bodies[0]))
