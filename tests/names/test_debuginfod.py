"""Files from a debuginfod server: one that these tests start on the loopback interface."""

import ctypes
import http.server
import signal
import threading

from naming import Naming
from support.case import ticktally_path


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.stalls:
            self.server.closing.wait()
            return
        body = self.server.files.get(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class Debuginfod(Naming):
    def setUp(self):
        super().setUp()
        try:
            ctypes.CDLL("libdebuginfod.so.1")
        except OSError:
            self.skipTest("libdebuginfod is not installed")
        server = self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.files, server.requests, server.stalls = {}, [], False
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for step in (server.server_close, server.shutdown, server.closing.set):
            self.addCleanup(step)
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                    "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache"), "DEBUGINFOD_TIMEOUT": "60"}

    def address(self, file, kind="debuginfo"):
        return f"/buildid/{self.build_id(file)}/{kind}"

    def publish(self, file, address):
        """Moves a file to the server."""
        self.server.files[address] = (self.dir / file).read_bytes()
        (self.dir / file).unlink()

    def build_stripped(self):
        spots = self.build()
        self.separate()
        self.publish("chain.debug", self.address("chain"))
        return spots

    def test_a_debug_file_is_fetched_once_and_only_when_asked(self):
        spots = self.build_stripped()
        self.assert_nameless(spots)
        self.assert_whole(spots, env=self.env)
        self.assert_whole(spots, env=self.env)
        self.assertEqual(self.server.requests, [self.address("chain")])

    def test_local_debug_information_needs_no_server(self):
        spots = self.build()
        self.assert_whole(spots, env=self.env)
        self.separate()
        self.assert_whole(spots, env=self.env)
        self.assertEqual(self.server.requests, [])

    def test_a_file_that_the_server_lacks_is_no_trouble(self):
        spots = self.build_stripped()
        self.server.files.clear()
        self.assert_nameless(spots, env=self.env)

    def test_a_missing_binary_with_its_debug_and_dwz_files(self):
        spots = self.build()
        self.share_with_dwz()
        self.separate()
        self.publish("common", self.address("common"))
        self.publish("chain.debug", self.address("chain"))
        self.publish("chain", self.address("chain", "executable"))
        self.assert_whole(spots, recorded="twin", env=self.env)
        self.assertEqual(len(self.server.requests), 3)

    def test_a_wrong_file_is_neither_used_nor_kept(self):
        spots = self.build_stripped()
        right = dict(self.server.files)
        self.build("-Wl,--build-id=0x0123456789", output="twin")
        for lie in ((self.dir / "twin").read_bytes(), b"<html>Please log in</html>"):
            self.server.files[self.address("chain")] = lie
            self.assert_nameless(spots, env=self.env, warning="a file of another build")
        self.server.files = right
        self.assert_whole(spots, env=self.env)

    def test_a_dead_server(self):
        spots = self.build_stripped()
        self.server.shutdown()
        self.server.socket.shutdown(2)  # It keeps the port, and refuses connections.
        self.assert_nameless(spots, env=self.env, warning="debuginfod .*refused")

    def test_a_stalled_request_is_not_remembered_as_a_missing_file(self):
        spots = self.build_stripped()
        self.server.stalls = True
        self.assert_nameless(spots, env=self.env | {"DEBUGINFOD_TIMEOUT": "1"},
                             warning="debuginfod .*DEBUGINFOD_TIMEOUT")
        self.server.stalls = False
        self.assert_whole(spots, env=self.env)

    def start_recording_with_a_stalled_server(self, **env):
        """Three binaries are hit that have no debug information."""
        self.require_perf()
        self.server.stalls = True
        self.write("busy.c", "int main(void) { for (volatile int i = 0; i < 30000000; i++); }")
        for digit in "123":
            self.sh(f"gcc busy.c -Wl,--build-id=0x{digit * 16} -o busy{digit}")
        return self.start("env", "--default-signal", ticktally_path(), "record", "--",
                          "sh", "-c", "./busy1; ./busy2; ./busy3", env=self.env | env)

    def check_recording(self, recorder, note):
        self.assertEqual(self.finish(recorder).stderr.count(note), 1)
        self.assertEqual(len(set(self.server.requests)), 1)
        report = self.json("report")
        self.assertTrue(report["finished"])
        self.assertEqual({row["module"] for row in report["functions"] if row["name"] == "main"}
                         - {"dash", "bash"}, {"busy1", "busy2", "busy3"})

    def test_a_stalled_server_is_waited_for_once(self):
        recorder = self.start_recording_with_a_stalled_server(DEBUGINFOD_TIMEOUT="1")
        self.check_recording(recorder, "the server was too slow")

    def test_an_interruption_leaves_a_finished_recording(self):
        recorder = self.start_recording_with_a_stalled_server()
        self.wait_until(lambda: self.server.requests, "a request")
        recorder.send_signal(signal.SIGINT)
        self.check_recording(recorder, "the download was interrupted")
