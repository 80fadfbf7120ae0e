"""Writes perf.data files in the forms that the installed perf cannot."""

import struct

IP, TID, TIME, READ, CALLCHAIN, ID, PERIOD, RAW, BRANCHES, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 4, 5, 6, 8, 10, 11, 16))
USUAL = IP | TID | TIME | ID | PERIOD
FLAG_BITS = {"exclude_kernel": 5, "exclude_hv": 6, "sample_id_all": 18, "exclude_guest": 20}
PID = 4000


def padded(data):
    return data + bytes(-len(data) % 8)


def zstd_frame(data):
    """One block that is stored as it is, in a frame that never ends, like perf's."""
    return b"\x28\xb5\x2f\xfd\x00\x50" + (len(data) << 3).to_bytes(3, "little") + data


class PerfData:
    """Methods that return bytes make records, to be given to `file` or `pipe`."""

    def __init__(self, order="<", attr_size=128, long_size=8):
        self.order, self.attr_size, self.long_size = order, attr_size, long_size
        self.events = []  # Attrs and their fields. An event's ID is its place plus one.
        self.features = {3: self.text("far away")}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def text(self, text):
        body = padded(text.encode() + b"\0")
        return self.pack("I", len(body)) + body

    def bit_fields(self, *fields):
        """From each field's first bit, width and value."""
        return sum(value << (at if self.order == "<" else 64 - at - width)
                   for at, width, value in fields)

    def event(self, kind=0, config=0, fields=USUAL, period=1000, read_format=0, precise=0,
              flags=("exclude_guest",)):
        bits = self.bit_fields((15, 2, precise),
                               *((FLAG_BITS[flag], 1, 1) for flag in ("sample_id_all", *flags)))
        attr = self.pack("IIQQQQQ", kind, self.attr_size, config, period, fields, read_format, bits)
        self.events.append((attr.ljust(self.attr_size, b"\0"), fields))
        return self

    def name_events(self, *names):
        self.features[12] = self.pack("II", len(names), self.attr_size) + b"".join(
            attr + self.pack("I", 1) + self.text(name) + self.pack("Q", place + 1)
            for place, ((attr, _), name) in enumerate(zip(self.events, names)))

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def chosen(self, event, parts):
        return b"".join(part for field, part in parts if self.events[event][1] & field)

    def sample(self, time, period=1, event=0, ip=0x1100, rest=b""):
        identity = self.pack("Q", event + 1)
        return self.record(9, self.chosen(event, [
            (IDENTIFIER, identity), (IP, self.pack("Q", ip)), (TID, self.pack("II", PID, PID)),
            (TIME, self.pack("Q", time)), (ID, identity), (PERIOD, self.pack("Q", period)),
        ]) + rest, misc=2)

    def side_record(self, kind, time, body, misc=2):
        return self.record(kind, padded(body) + self.chosen(0, [
            (TID, self.pack("II", PID, PID)), (TIME, self.pack("Q", time)),
            (ID | IDENTIFIER, self.pack("Q", 1))]), misc)

    def comm(self, time, name):
        return self.side_record(3, time, self.pack("II", PID, PID) + name.encode() + b"\0")

    def mapping(self, time, path, version=1):
        place = self.pack("IIQQQ", PID, PID, 0x1000, 0x1000, 0)
        identity = bytes(24) + self.pack("II", 5, 2) if version == 2 else b""
        return self.side_record(10 if version == 2 else 1, time,
                                place + identity + path.encode() + b"\0")

    def build_id(self, path, digest):
        return self.record(67, self.pack("i", -1) + digest.ljust(24, b"\0")
                           + padded(path.encode() + b"\0"), misc=2)

    def round_end(self):
        return self.record(68)

    def attr(self, event):
        return self.record(64, self.events[event][0] + self.pack("Q", event + 1))

    def compressed(self, records, kind, piece_size=37):
        frame = zstd_frame(b"".join(records))
        pieces = [frame[at:at + piece_size] for at in range(0, len(frame), piece_size)]
        return [self.record(kind, piece if kind == 81
                            else padded(self.pack("Q", len(piece)) + piece)) for piece in pieces]

    def tracepoint(self, system, name, number, fields):
        text = f"name: {name}\nID: {number}\nformat:\n{fields}\nprint fmt: \"\"\n".encode()
        self.features[1] = (
            b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
            + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) + self.pack("II", 0, 1)
            + system.encode() + b"\0" + self.pack("IQ", 1, len(text)) + text)

    def magic(self, header_size):
        return self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), header_size)

    def pipe(self, records, events=None):
        """`events` says how many attrs go ahead of the records."""
        features = [self.record(66, self.pack("II", len(padded(body)), 0)) + padded(body)
                    if number == 1 else self.record(80, self.pack("Q", number) + body)
                    for number, body in self.features.items()]
        attrs = [self.attr(event) for event in range(len(self.events))][:events]
        return b"".join([self.magic(16), *features, *attrs, *records])

    def file(self, records):
        ids = b"".join(self.pack("Q", place + 1) for place in range(len(self.events)))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * place, 8)
                         for place, (attr, _) in enumerate(self.events))
        data = b"".join(records)
        data_at = 104 + len(ids) + len(attrs)
        bodies = [body for _, body in sorted(self.features.items())]
        table, at = b"", data_at + len(data) + 16 * len(bodies)
        for body in bodies:
            table += self.pack("QQ", at, len(body))
            at += len(body)
        bits = self.pack("Q" if self.long_size == 8 else "I", sum(1 << n for n in self.features))
        header = self.magic(104) + self.pack("7Q", self.attr_size + 16, 104 + len(ids), len(attrs),
                                             data_at, len(data), 0, 0) + bits.ljust(32, b"\0")
        return b"".join([header, ids, attrs, data, table, *bodies])
