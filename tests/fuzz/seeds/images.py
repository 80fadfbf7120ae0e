"""Small ELF images, from each toolchain and for each machine that we read."""

import platform
import subprocess
from pathlib import Path

SPECIMEN = Path(__file__).parents[1] / "specimen.cc"
COMMON = "-O2 -g -fPIC -fno-exceptions -fno-stack-protector -c specimen.cc -o specimen.o"
LINK = "ld.lld -shared --build-id --eh-frame-hdr --hash-style=gnu -z norelro specimen.o -o image"
GNU_LINK = "ld -shared --eh-frame-hdr -z noseparate-code -z norelro specimen.o -o image"
PACKAGE = "llvm-dwp specimen.dwo -o package; rm specimen.dwo; " + "; ".join(
    f"llvm-objcopy --dump-section .debug_{name}=part package; "
    f"llvm-objcopy --add-section .debug_{name}=part image"
    for name in ("info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo", "cu_index"))
MINI = ("objcopy --only-keep-debug image mini; objcopy --strip-debug mini; xz -0f -C none mini; "
        "objcopy -S --add-gnu-debuglink=mini.xz --add-section .gnu_debugdata=mini.xz image")
X86 = "clang++ --target=x86_64-linux-gnu"

RECIPES = {
    "gcc": f"g++ {COMMON}; {GNU_LINK}",
    "gcc-dwarf3": f"g++ {COMMON} -gdwarf-3 -ffunction-sections; {GNU_LINK} --no-eh-frame-hdr",
    "gcc-dwarf64": f"g++ {COMMON} -gdwarf64 -fno-omit-frame-pointer; {LINK}",
    "zlib": f"g++ {COMMON}; {GNU_LINK} --compress-debug-sections=zlib",
    "zstd": f"g++ {COMMON}; {GNU_LINK} --compress-debug-sections=zstd",
    "mini": f"g++ {COMMON}; {GNU_LINK}; {MINI}",
    "clang": f"{X86} {COMMON} -ffunction-sections -fcf-protection; {LINK}",
    "debug-frame": f"{X86} {COMMON} -gdwarf-4 -fno-asynchronous-unwind-tables; {LINK}",
    "split": f"{X86} {COMMON} -gsplit-dwarf; {LINK}; {PACKAGE}",
    "i386": f"clang++ --target=i386-linux-gnu {COMMON}; {LINK}",
    "arm64": f"clang++ --target=aarch64-linux-gnu -mbranch-protection=standard {COMMON}; {LINK}",
    "big-endian": f"clang++ --target=aarch64_be-linux-gnu {COMMON}; {LINK}",
}
if platform.machine() == "x86_64":
    RECIPES["gcc-i386"] = f"g++ -m32 {COMMON}; {LINK}"


def elf(workshop):
    (workshop / SPECIMEN.name).write_bytes(SPECIMEN.read_bytes())
    for name, recipe in RECIPES.items():
        subprocess.run(["sh", "-ec", recipe], cwd=workshop, check=True)
        yield name, (workshop / "image").read_bytes()
