"""Writes .tally files that no recorder would."""

import struct
import zlib

RUN = 65536
(STRINGS, _, COMMAND, EVENTS, KEYS, MODULES, PROCESSES, THREADS, FRAMES, STACKS, SAMPLES, _,
 WARNINGS, FUNCTIONS, LOCATIONS, FRAME_NAMES, END, RATE_CHANGES) = range(1, 19)
UNKNOWN = 1  # The string "[unknown]".


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zstd(*parts):
    """A frame, and the size of its contents. A part is bytes, or a byte and how often it comes."""
    blocks = []
    for part in parts:
        if isinstance(part, bytes):
            blocks.append((len(part), 0, part))
        else:
            byte, count = part
            blocks += [(min(count - at, 1 << 17), 2, bytes([byte]))
                       for at in range(0, count, 1 << 17)]
    body = b"".join((size << 3 | kind).to_bytes(3, "little") + data for size, kind, data in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x50" + body + b"\1\0\0", sum(block[0] for block in blocks)


def envelope(kind, stored, size):
    checked = struct.pack("<III", kind, len(stored), size) + stored
    return b"\xf7tc\x9d" + struct.pack("<I", zlib.crc32(checked)) + checked


def chunk(kind, first, count, *parts):
    return envelope(kind, *zstd(varint(first) + varint(count), *parts))


def table(kind, first, count, *codes):
    """Every item has the same one-byte code in a column."""
    return chunk(kind, first, count,
                 *(part for code in codes for part in (varint(count), (code, count))))


def tally(*chunks):
    header = b"\x89TALLY\r\n" + struct.pack("<I", 1)
    return b"".join([header, struct.pack("<I", zlib.crc32(header)), *chunks])


def chain(depth, inlined=1):
    """A sample under `depth` calls of one frame, which has `inlined` locations."""
    return tally(
        table(EVENTS, 0, 1, UNKNOWN), table(PROCESSES, 0, 1, 0), table(THREADS, 0, 1, 0),
        table(FRAMES, 0, 1, 0), table(STACKS, 2, 1, 1, 0),
        *(table(STACKS, 2 + at, min(depth - at, RUN), 0, 0) for at in range(1, depth, RUN)),
        chunk(SAMPLES, 0, 1, b"\x0b\1" + varint(64 + 2 * (depth + 1)) + b"\0"),
        table(FUNCTIONS, 0, 1, 2 * UNKNOWN), table(LOCATIONS, 0, inlined, 0),
        chunk(FRAME_NAMES, 0, 1, b"\1\0" + varint(len(varint(inlined))) + varint(inlined)),
        chunk(END, 1, 0))
