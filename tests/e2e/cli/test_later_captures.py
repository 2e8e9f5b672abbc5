"""Captures as a later release or a long run may write them."""

import json
import os
import struct
from pathlib import Path

from harness import HEADER_BYTES, MIB, ROOT, SIZES_OFFSET, memspy, records

FIXTURES = ROOT / "tests/fixtures"
PADDING = 0
UNKNOWN_TYPE = 60000
# The records that end in a name or an array: note, op, space, ledger, kernel, module, stack and
# weights file.
CANNOT_GROW = {1, 2, 3, 5, 19, 33, 34, 35}


def record(kind, body):
    return struct.pack("2I", kind, 8 + len(body)) + body


def header(capture, size):
    start = bytearray(capture[:HEADER_BYTES])
    struct.pack_into("2Q", start, SIZES_OFFSET, size, size)
    return start


def figures(path):
    return json.loads(memspy("report", "--json", path).stdout)["processes"]


def test_longer_records_and_unknown_ones_change_nothing():
    """The added words are zero where this reader might know them, and then ones."""
    Path("later").mkdir()
    for path in FIXTURES.glob("*.memspy"):
        capture = path.read_bytes()
        log = b"".join(
            record(kind, body if kind in CANNOT_GROW else body + bytes(256) + b"\xff" * 64)
            + record(UNKNOWN_TYPE, b"\xff" * 56)
            for kind, _, _, body in records(capture)
        )
        Path("later", path.name).write_bytes(header(capture, HEADER_BYTES + len(log)) + log)
    assert figures("later") == figures(FIXTURES)


def test_records_beyond_2_gib_are_read():
    """Padding comes first. Just enough of it is stored for the file not to count as damaged."""
    (path,) = FIXTURES.glob("example-17119-*.memspy")
    capture, padding = path.read_bytes(), 2048 * MIB
    log = b"".join(record(each.kind, each.body) for each in records(capture))
    with Path("large.memspy").open("wb") as large:
        try:
            large.write(header(capture, HEADER_BYTES + padding + len(log)))
            large.write(struct.pack("2I", PADDING, padding))
            large.writelines([bytes(MIB)] * 256)
            large.seek(HEADER_BYTES + padding, os.SEEK_SET)
            large.write(log)
            large.flush()
            assert figures("large.memspy") == figures(path)
        finally:
            large.truncate(0)
