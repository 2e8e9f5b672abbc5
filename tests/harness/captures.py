"""The records in a capture's bytes, for tests that count, rewrite or damage them."""

import struct
from typing import NamedTuple

HEADER_BYTES = 1024
SIZES_OFFSET = 16  # of used_bytes and file_bytes


class Record(NamedTuple):
    kind: int
    offset: int
    size: int
    body: bytes  # what follows its type and size


def records(capture):
    (used,) = struct.unpack_from("Q", capture, SIZES_OFFSET)
    offset = HEADER_BYTES
    while offset < used:
        kind, size = struct.unpack_from("2I", capture, offset)
        assert size, "the chain of records is broken"
        yield Record(kind, offset, size, capture[offset + 8 : offset + size])
        offset += size
