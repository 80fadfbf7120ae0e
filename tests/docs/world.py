"""What the examples find around them: ticktally installed, some tools, and stand-ins."""

import atexit
import functools
import http.server
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from support import ROOT, compiled
from support.fixtures import BUILD

# Nothing else is on the examples' PATH, so none can install a package or change a setting.
TOOLS = """as awk c++ callgrind_annotate cat cc chmod cmp cp curl env g++ gcc go grep gzip head id
ld ls mkdir mpirun mv node patch perf pkg-config rm sed sh sort tail taskset true wc""".split()
# Prints what `cpuid -r -1` does on a Family 15h processor.
CPUID = """cat <<END
CPU:
   0x00000000 0x00: eax=0x0000000d ebx=0x68747541 ecx=0x444d4163 edx=0x69746e65
   0x00000001 0x00: eax=0x00600f20 ebx=0x00080800 ecx=0x3e98320b edx=0x178bfbff
   0x80000000 0x00: eax=0x80000001 ebx=0x68747541 ecx=0x444d4163 edx=0x69746e65
   0x80000001 0x00: eax=0x00600f20 ebx=0x10000000 ecx=0x01ebbfff edx=0x2fd3fbff
END"""
SCRIPTS = {
    "cpuid": CPUID,
    "make": "exec ./program",
    "sleep": "exec /bin/sleep 0.1",
    "ssh": 'shift; exec "$@"',
    # A command with sudo in it is started as root.
    "sudo": '[ "${1##*/}" = ticktally ] || { echo "only ticktally may run as root" >&2; exit 1; }\n'
            'case "$*" in *--msr*) echo "no test may write registers" >&2; exit 1; esac\n'
            'exec "$@"',
}
PROGRAMS = ("program", "app", "server", "solver", "sort", "old/program", "new/program")


def stand_in():
    return compiled(Path(__file__).resolve().with_name("stand_in.c"))


@functools.cache
def prefix():
    """An installed copy that any user can reach, with the tools in its bin."""
    directory = Path(tempfile.mkdtemp(prefix="ticktally-docs-"))
    atexit.register(shutil.rmtree, directory)
    directory.chmod(0o755)
    subprocess.run(["cmake", "--install", BUILD, "--prefix", directory], check=True,
                   stdout=subprocess.DEVNULL, umask=0o022)
    for tool in TOOLS:
        if path := shutil.which(tool):
            (directory / "bin" / tool).symlink_to(path)
    for name, script in SCRIPTS.items():
        (directory / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / "bin" / name).chmod(0o755)
    return directory


class Server(http.server.BaseHTTPRequestHandler):
    """Takes whatever is sent, and has nothing to give."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@functools.cache
def server_url():
    server = http.server.HTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def environment():
    libraries = next(prefix().rglob("libticktally.so")).parent
    return {"PATH": f"{prefix()}/bin", "LD_LIBRARY_PATH": str(libraries),
            "PKG_CONFIG_PATH": f"{libraries}/pkgconfig", "TERM": "xterm",
            "SERVER": server_url(), "ALL_PROXY": server_url(),
            "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_oob_tcp_if_include": "lo",
            "HWLOC_COMPONENTS": "-gl,-opencl", "GOPROXY": "off"}


def furnish(folder):
    """Makes `folder` look like a built checkout, with the reader's own programs in it."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "build").symlink_to(prefix() / "bin")
    for name in PROGRAMS:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(stand_in(), folder / name)
    (folder / "server.js").write_text("for (let i = 0, x = 1; i < 2e7; i++) x = x * 3 % 1001;\n")
