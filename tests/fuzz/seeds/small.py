"""Seeds that are written out by hand."""

import struct

EVENTS = {
    "amd": ["task-clock,{cycles,instructions}:uS,cs", "cpu/event=0xc0,umask=1,edge,name='a b'/ukpp",
            "cpu/open,umask=2,period=1000/", "r1a8:HG,L1-dcache-load-misses,dTLB-stores:W",
            "sched:sched_*:k", "mem:0x1000/4:rw:u", "mem:4096:x/name=hit/", "amd_df/event=0x1c7/",
            "cycles/freq=99/D", "retired:e,voluntary-switches",
            "cpu/r1c0,ldlat=3/,software/config=2/"],
    "intel": ["cycles,cpu_atom/cycles/,slots", "uncore_imc/reads/,uncore_imc_0/config=1/,reads",
              "INST_RETIRED:ANY_P:u,inst_retired.any_p"],
    "arm": ["cycles,r11,armv8_cortex_a53/config=8/"],
    "k10": ["cycles,cpu/event=0xe0,umask=1/"],
    "bulldozer": ["cpu/event=0x03,cmask=1,inv/k,amd_nb/event=0xe0/"],
    "zen2": ["cpu/event=0x03,umask=0xff/,amd_l3/event=4,umask=0xff/,branch-misses:G"],
    "zen4": ["amd_df/event=0x1f,umask=0x7fe/,L1-dcache-loads"],
    "skylake": ["instructions:u,cpu/event=0x3c,inv/,bus-cycles"],
}


def events(_):
    """The machines are in the order of targets/events.c."""
    for number, (machine, lists) in enumerate(EVENTS.items()):
        for index, text in enumerate(lists):
            yield f"{machine}-{index}", bytes([number]) + text.encode()


def expression(_):
    return enumerate(map(bytes.fromhex, [
        "77 08 80 00 3f 1a 3b 2a 33 24 22", "77 78 06 23 08", "92 20 01 94 02",
        "35 31 1c 12 28 faff", "31 32 33 17 16 14 15 02 1e 1b", "0e 0102030405060708 11 79 26 19",
        "0a 0102 0d 01020304 2f 0100 96 27 20 1f"]))


def perf_map(_):
    """targets/jit.c has samples from 0x1000 to 0x1300."""
    yield "plain", b"1000 40 first\n1040 100 LazyCompile:*second /a/b.js:3:9\n1020 30 reused\n"
    yield "untidy", b"0x1000\t0X80  _ZN1a1bEv \r\n\nnonsense\nffffffffffffff00 100 top\n1100 8 cut"


def jitdump(_):
    for name, order, padding, flags in (("plain", "<", 0, 0), ("swapped", ">", 0, 0),
                                        ("v8", "<", 0xdeadbeef, 0), ("ticks", "<", 0, 1)):
        def record(kind, time, layout, *fields, rest=b""):
            body = struct.pack(order + layout, *fields) + rest
            return struct.pack(order + "IIQ", kind, 16 + len(body), time * 1_000_000) + body

        files = (b"/scripts/of/the/app.js", b"\xff", b"\1\0\2ripts/of/the/app.js")
        lines = b"".join(struct.pack(order + "QII", 0x1000 + 64 * bool(padding) + 32 * i, i + 1, 0)
                         + file + b"\0" for i, file in enumerate(files))
        yield name, b"".join([
            struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, padding, 1, 0, flags),
            record(2, 0, "QQ", 0x1000, len(files), rest=lines),
            record(0, 0, "II4Q", 1, 1, 0x1000, 0x1000, 0x100, 1, rest=b"f " + files[0] + b":1:2\0"),
            record(0, 2, "II4Q", 1, 1, 0x1080, 0x1080, 0x100, 2, rest=b"g\0"),
            record(1, 9, "II5Q", 1, 1, 0x1200, 0x1000, 0x1200, 0x100, 1), record(3, 10, "")])


def labels(_):
    """Scripts for targets/labels.c."""
    def write(thread, state):
        return struct.pack("<BBBH", 0, thread, 9, len(state)) + state

    def step(action, thread=0):
        return bytes([action, thread, 90])

    scribble, scribble_head, withdraw, find, forget, release, warn = range(1, 8)
    yield "tidy", (write(0, b"kind\0red\0\0outer/inner\0") + write(1, b"a\0b\0") + step(find)
                   + step(withdraw) + step(release) + step(find, 1) + step(forget, 1) + step(warn))
    yield "sheets", write(2, b"long\0" + b"x" * 1500 + b"\0") * 3 + step(find, 2) + step(release)
    yield "scribbled", (write(0, b"a\0b\0") + step(find) + step(scribble) + b"\0\x14\0\2\xff\xff"
                        + step(scribble_head) + b"\x10\0\1\3" + step(find) + step(warn))
