"""Tags and queries for the memspy memory profiler.

In a process that memspy does not watch, every call does nothing and the queries find nothing.
Only `measure` warns.
"""

from __future__ import annotations

import ctypes
import errno
import os
from typing import Literal, NamedTuple

from ._library import KernelStruct, OpStruct, SpaceStruct, encode, library
from ._magic import load_ipython_extension
from ._measure import measure
from ._measured import LineFigures, Measured
from ._op import op

__all__ = [
    "KernelFigures",
    "LineFigures",
    "Measured",
    "OpFigures",
    "SpaceFigures",
    "is_active",
    "kernel_query",
    "load_ipython_extension",
    "measure",
    "op",
    "op_query",
    "report",
    "reset",
    "snapshot",
    "startup",
    "step",
    "top",
]

_ORDERS = ("at_peak", "own_peak", "allocated")
_FIRST_CAPACITY = 16


class SpaceFigures(NamedTuple):
    live_bytes: int
    live_blocks: int
    peak_bytes: int
    peak_error_bytes: int
    total_bytes: int
    allocs: int
    frees: int
    failures: int
    internal: float
    external: float
    overall: float


class OpFigures(NamedTuple):
    """The times are None for a path that has no timed call."""

    path: str
    live_bytes: int
    live_blocks: int
    peak_bytes: int
    at_peak_bytes: int
    total_bytes: int
    allocs: int
    frees: int
    failures: int
    calls: int
    total_ns: int | None
    min_ns: int | None
    mean_ns: int | None
    max_ns: int | None


class KernelFigures(NamedTuple):
    """None means not measured."""

    achieved_occupancy: float | None
    efficiency: float | None
    bandwidth_use: float | None
    flops_per_byte: float | None


def _found(status: int) -> bool:
    if status not in (0, errno.ENOENT):
        raise OSError(status, os.strerror(status))
    return status == 0


def _op_figures(struct: OpStruct) -> OpFigures:
    figures = {name: getattr(struct, name) for name in OpFigures._fields}
    if not struct.calls:
        figures.update({name: None for name in figures if name.endswith("_ns")})
    figures["path"] = struct.path.decode()
    return OpFigures(**figures)


def is_active() -> bool:
    """Whether memspy is watching this process."""
    return library is not None


def step() -> None:
    """Ends one iteration."""
    if library:
        library.memspy_step()


def startup(active: bool) -> None:
    """While `active`, what any thread allocates is flagged as start-up."""
    if library:
        library.memspy_startup(bool(active))


def reset() -> None:
    """Sets counts and timings to zero, and peaks to what is live."""
    if library:
        library.memspy_reset()


def report(path: str | os.PathLike[str] | None = None) -> None:
    """Writes the report now: to stderr, or to `path`, as JSON if that ends in ".json"."""
    encoded = None if path is None else os.fsencode(path)
    if encoded and b"\0" in encoded:
        raise ValueError("embedded null byte")
    if library and (status := library.memspy_report(encoded)):
        raise OSError(status, os.strerror(status), path and os.fspath(path))


def snapshot(space: str = "heap") -> SpaceFigures | None:
    """A space's totals, or None if there is no such space."""
    name, out = encode(space), SpaceStruct()
    if not library or not _found(library.memspy_snapshot(name, ctypes.byref(out))):
        return None
    return SpaceFigures(*(getattr(out, field) for field in SpaceFigures._fields))


def op_query(path: str, space: str = "heap") -> OpFigures | None:
    """What was allocated directly under a path such as "forward > conv1", or None if unknown."""
    names, out = (encode(space), encode(path)), OpStruct()
    if not library or not _found(library.memspy_op_query(*names, ctypes.byref(out))):
        return None
    return _op_figures(out)


def top(
    count: int = 10,
    space: str = "heap",
    by: Literal["at_peak", "own_peak", "allocated"] = "at_peak",
) -> list[OpFigures]:
    """The largest ops of a space, largest first."""
    if by not in _ORDERS:
        raise ValueError(f"by must be one of {', '.join(_ORDERS)}, not {by!r}")
    if count < 0:
        raise ValueError(f"count must not be negative, but is {count}")
    name, filled = encode(space), ctypes.c_size_t()
    # The buffer is on the watched heap, so a huge `count` must not size it.
    capacity = min(count, _FIRST_CAPACITY)
    while library:
        out = (OpStruct * capacity)()
        status = library.memspy_top(name, _ORDERS.index(by), out, capacity, ctypes.byref(filled))
        if not _found(status):
            break
        if filled.value < capacity or capacity == count:
            return [_op_figures(each) for each in out[: filled.value]]
        capacity = min(count, 4 * capacity)
    return []


def kernel_query(name: str) -> KernelFigures | None:
    """The averages of what was recorded for a kernel, or None if it is unknown."""
    encoded, out = encode(name), KernelStruct()
    if not library or not _found(library.memspy_kernel_query(encoded, ctypes.byref(out))):
        return None
    values = (getattr(out, field) for field in KernelFigures._fields)
    return KernelFigures(*(None if value < 0 else value for value in values))
