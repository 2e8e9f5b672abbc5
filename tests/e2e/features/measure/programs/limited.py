"""A user's tests, for test_marker.py. Each name says what should become of it."""

import unittest

import pytest

MIB = 1 << 20
limit_memory = pytest.mark.limit_memory


def load():
    return bytes(30 * MIB)


def test_passes_without_a_marker():
    bytes(300 * MIB)


@limit_memory("20 MiB")
def test_fails_below_the_earlier_peak():
    small = bytes(5 * MIB)
    assert len(load()) > len(small)


@pytest.fixture
def large():
    return bytes(100 * MIB)


@limit_memory("31 MiB")
def test_passes_beside_its_fixture(large):
    assert len(load()) < len(large)


@limit_memory("20 MiB")
def test_fails_on_small_objects():
    rows = None
    for _ in range(500_000):
        rows = (rows, bytes(60))


def test_passes_and_leaves_garbage():
    cycle = [bytes(100 * MIB)]
    cycle.append(cycle)


@limit_memory("20 MiB")
def test_fails_though_garbage_is_collected():
    __import__("gc").collect()
    load()


@limit_memory("1 MiB")
def test_fails_by_itself():
    raise KeyError(len(load()))


@pytest.mark.xfail(strict=True)
@limit_memory("1 MiB")
def test_xfails():
    load()


@limit_memory("1 MiB")
class TestOfAClass(unittest.TestCase):
    def test_fails_in_a_class(self):
        load()

    @limit_memory(limit="1 GB")
    def test_passes_by_its_own_marker(self):
        load()


@limit_memory("1 GiB", space="torch:cuda:0")
def test_fails_without_that_space():
    pass


SIZES = ["1.5 MiB", "1.5MB", " 1.5m\n", "1536 kb", "1536\u00a0KiB", "1_572_864 bytes", 3 << 19]
NO_SIZES = ["1,536 KiB", "lots", "", "-1 MiB", "1.5", "2 MiB each", True, -1, float("inf")]


@pytest.mark.parametrize("_", [pytest.param(0, marks=limit_memory(each)) for each in SIZES])
def test_fails_at_a_size(_):
    load()


@pytest.mark.parametrize("_", [pytest.param(0, marks=limit_memory(each)) for each in NO_SIZES])
def test_fails_at_no_size(_):
    pass


@limit_memory
def test_fails_with_no_limit():
    pass
