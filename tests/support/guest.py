"""Boots a QEMU guest to run some jobs; guest/init.c is the other side. See docs/testing.md."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from .case import NOBODY, PATIENCE
from .fixtures import BUILD


class Machine(NamedTuple):
    qemu: str
    console: str
    shift: int  # An instruction takes 2^shift nanoseconds, and as many cycles.


MACHINES = {
    # The processor with every feature, but with a cipher for pointers that is cheap to emulate.
    "arm64": Machine("qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off,sme=off",
                     "ttyAMA0", 0),
    "ppc64le": Machine("qemu-system-ppc64 -M pseries,x-vof=on -cpu power9", "hvc0", 4),
}


class Job(NamedTuple):
    command: tuple  # Runs in /tmp, which all jobs of one boot share.
    user: int = NOBODY


class Verdict(NamedTuple):
    status: int
    output: str  # Standard output and error together.


def sysroot():
    return Path(os.environ["TICKTALLY_SYSROOT"])


def add_libraries(binary, directory):
    """Copies the loader and the libraries that `binary` needs from the sysroot."""
    headers = subprocess.check_output(["readelf", "-ldW", binary], text=True,
                                      env=os.environ | {"LC_ALL": "C"})
    for name in re.findall(r"(?:Shared library: \[|interpreter: \S*/)(\S+)\]", headers):
        if not (directory / name).exists():
            found = [*sysroot().glob(f"lib/*/{name}"), *sysroot().glob(f"usr/lib/*/{name}")]
            assert found, f"{binary} needs {name}; add its package to tests/guest/fetch"
            add_libraries(shutil.copy(found[0], directory), directory)


def pack(root, programs, jobs):
    """The initial file system, as an archive."""
    for directory in ("bin", "lib"):
        (root / directory).mkdir()
    (root / "lib64").symlink_to("lib")
    for name, path in ({"init": BUILD / "tests/guest/init"} | programs).items():
        shutil.copy(path, root / "bin" / name)
        add_libraries(path, root / "lib")
    # pthread_exit loads this by name.
    shutil.copy(next(sysroot().glob("lib/*/libgcc_s.so.1")), root / "lib")
    (root / "jobs").write_text("".join("\t".join(map(str, (job.user, *job.command))) + "\n"
                                       for job in jobs))
    paths = [root, *sorted(root.rglob("*"))]
    for path in paths:
        path.chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in paths)
    return subprocess.check_output(["cpio", "-o", "-H", "newc", "-R", "0:0", "--quiet"], cwd=root,
                                   input=names.encode())


def verdicts(console, count):
    """QEMU exits 0 even after a panic, so only a job's verdict shows that it ran."""
    found = re.findall(r"^@@ job (\d+)\n(.*?)\n@@ verdict \1: (\d+)$", console, re.M | re.S)
    if [int(number) for number, _, _ in found] != list(range(count)):
        raise AssertionError(f"{len(found)} of {count} jobs have a verdict:\n{console[-8000:]}")
    return [Verdict(int(status), output) for _, output, status in found]


def boot(programs, jobs, shift=None, timeout=2 * PATIENCE):
    """Runs `jobs` in order, with `programs` (name: path) in /bin. Returns a Verdict for each."""
    machine = MACHINES[os.environ["TICKTALLY_GUEST"]]
    with tempfile.TemporaryDirectory() as root, tempfile.NamedTemporaryFile() as archive:
        Path(archive.name).write_bytes(pack(Path(root), programs, jobs))
        # Without sleep, the guest's time depends on its own instructions and not on the host.
        options = (f"-icount shift={machine.shift if shift is None else shift},sleep=off -smp 1 "
                   "-m 1G -nic none -nodefaults -display none -serial stdio -no-reboot")
        command = [*machine.qemu.split(), *options.split(), "-initrd", archive.name,
                   "-kernel", sysroot().parent / "kernel", "-append",
                   f"console={machine.console} rdinit=/bin/init quiet panic=-1 cryptomgr.notests"]
        try:
            console = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                     stderr=subprocess.STDOUT, timeout=timeout).stdout
        except subprocess.TimeoutExpired as expired:
            console = (expired.stdout or b"") + b"\nThe guest hung."
    return verdicts(console.decode(errors="replace").replace("\r\n", "\n"), len(jobs))
