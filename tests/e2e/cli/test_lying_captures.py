"""A capture that lies about sizes or ids is refused, under caps on memory and processor time."""

import os
import struct
import sys
from pathlib import Path

import pytest

from harness import CLI, HEADER_BYTES, MIB, SIZES_OFFSET, records, run, run_watched

GIB = 1 << 30
SPACE = 3
SITE_CELL = 15


@pytest.fixture
def capture(figures):
    run_watched([figures, "peak"], MEMSPY_CAPTURE="out")
    (path,) = Path("out").iterdir()
    return path


def overwrite(path, offset, layout, *values):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, *values))


def first_record(path, kind):
    return next(each.offset for each in records(path.read_bytes()) if each.kind == kind)


def check_refused(path):
    caps = [f"--data={64 * MIB}", "--cpu=2"]
    (line,) = run(["prlimit", *caps, CLI, "report", path], status=2).stderr.splitlines()
    assert "damaged" in line or "truncated" in line


@pytest.mark.parametrize("sizes", [(0, 0), (GIB, GIB), (GIB, 4096), (2**64 - 64, 2**64 - 64)])
def test_the_header_lies(capture, sizes):
    overwrite(capture, SIZES_OFFSET, "2Q", *sizes)
    check_refused(capture)


@pytest.mark.parametrize("size", [0, 1, 2**32 - 64])
def test_a_record_lies(capture, size):
    overwrite(capture, HEADER_BYTES + 4, "I", size)
    check_refused(capture)


def test_a_space_lies_about_its_classes(capture):
    overwrite(capture, first_record(capture, SPACE) + 8, "I", 2**32 - 1)
    check_refused(capture)


def test_an_exact_site_that_would_sort_after_its_rows_samples():
    run_watched([sys.executable, "-S", "-c", "kept = bytes(1 << 20)"], MEMSPY_CAPTURE="out")
    (capture,) = Path("out").iterdir()
    top_byte_of_site = first_record(capture, SITE_CELL) + 15
    overwrite(capture, top_byte_of_site, "B", 0x80)
    check_refused(capture)


@pytest.mark.parametrize("size", [GIB, 256 * GIB])
@pytest.mark.parametrize("chained", [False, True])
def test_a_huge_sparse_file(capture, size, chained):
    """When chained, padding records lead from the header to the end."""
    os.truncate(capture, HEADER_BYTES + size)
    overwrite(capture, SIZES_OFFSET, "2Q", HEADER_BYTES + size, HEADER_BYTES + size)
    for offset in range(HEADER_BYTES, size, GIB) if chained else []:
        overwrite(capture, offset, "2I", 0, GIB)
    check_refused(capture)
    capture.unlink()
