"""Finds the whole chunks of a .tally file by docs/format.md, and not with ticktally's reader."""

import ctypes
import struct
import zlib
from typing import NamedTuple

FILE_HEADER_SIZE = 16
CHUNK_HEADER = struct.Struct("<4sIIII")
SAMPLES, END = 11, 17


class Chunk(NamedTuple):
    kind: int
    start: int
    end: int
    contents: bytes


def _decompressed(frame, size):
    contents = ctypes.create_string_buffer(size)
    made = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(
        contents, ctypes.c_size_t(size), frame, ctypes.c_size_t(len(frame)))
    assert made == size, "a chunk does not decompress"
    return contents.raw


def whole_chunks(data):
    """Only the file's end may be missing."""
    chunks, start = [], FILE_HEADER_SIZE
    while start + CHUNK_HEADER.size <= len(data):
        _, checksum, kind, stored_size, size = CHUNK_HEADER.unpack_from(data, start)
        end = start + CHUNK_HEADER.size + stored_size
        if end > len(data):
            break
        assert zlib.crc32(data[start + 8:end]) == checksum, f"the chunk at {start} is damaged"
        stored = data[end - stored_size:end]
        chunks.append(Chunk(kind, start, end,
                            stored if stored_size == size else _decompressed(stored, size)))
        start = end
    return chunks


def _varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def sample_count(chunks):
    total = 0
    for chunk in chunks:
        if chunk.kind == SAMPLES:
            numbers = _varints(chunk.contents)
            next(numbers)  # The index of its first sample.
            total += next(numbers)
    return total


def is_finished(chunks):
    return any(chunk.kind == END for chunk in chunks)
