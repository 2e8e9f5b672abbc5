"""libmemspy.so's functions and structs, if the library is in this process."""

from __future__ import annotations

import ctypes
import sys
from ctypes import (
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any


def _counts(*names: str) -> list[tuple[str, type[c_uint64]]]:
    return [(name, c_uint64) for name in names]


class SpaceStruct(ctypes.Structure):
    _fields_ = (
        *_counts("live_bytes", "live_blocks", "peak_bytes", "peak_error_bytes"),
        *_counts("total_bytes", "allocs", "frees", "failures"),
        *((name, c_double) for name in ("internal", "external", "overall")),
    )


class OpStruct(ctypes.Structure):
    _fields_ = (
        ("path", c_char * 1024),
        *_counts("live_bytes", "live_blocks", "peak_bytes", "at_peak_bytes"),
        *_counts("total_bytes", "allocs", "frees", "failures"),
        *_counts("calls", "total_ns", "min_ns", "mean_ns", "max_ns"),
    )


class KernelStruct(ctypes.Structure):
    _fields_ = tuple(
        (name, c_double)
        for name in ("achieved_occupancy", "efficiency", "bandwidth_use", "flops_per_byte")
    )


class MeasureStruct(ctypes.Structure):
    _fields_ = (
        ("space", c_char * 256),
        ("peak_bytes", c_int64),
        ("kept_bytes", c_int64),
        ("role_bytes", c_int64 * 8),
        ("site_count", c_uint64),
    )


class SiteStruct(ctypes.Structure):
    _fields_ = (("site", c_uint64), ("at_peak_bytes", c_int64), ("flags", c_uint64))


_SIGNATURES = {
    "memspy_python_begin": (None, (c_char_p, c_void_p)),
    "memspy_python_end": (None, (c_void_p,)),
    "memspy_python_resume": (None, (c_uint32, c_void_p)),
    "memspy_python_child": (c_uint32, (c_char_p,)),
    "memspy_python_untagged": (None, (c_char_p, c_char_p)),
    "memspy_python_size": (c_char_p, (c_char_p, c_void_p)),
    "memspy_python_show_size": (None, (c_int64, c_char_p)),
    "memspy_op_time": (None, (c_char_p, c_uint64)),
    "memspy_step": (None, ()),
    "memspy_startup": (None, (c_int,)),
    "memspy_reset": (None, ()),
    "memspy_report": (c_int, (c_char_p,)),
    "memspy_snapshot": (c_int, (c_char_p, c_void_p)),
    "memspy_op_query": (c_int, (c_char_p, c_char_p, c_void_p)),
    "memspy_kernel_query": (c_int, (c_char_p, c_void_p)),
    "memspy_measure_begin": (c_void_p, (c_int,)),
    "memspy_measure_stop": (None, (c_void_p,)),
    "memspy_measure_read": (c_int, (c_void_p, c_uint32, c_void_p, c_void_p, c_size_t)),
    "memspy_measure_free": (None, (c_void_p,)),
    "memspy_measure_explain": (c_int, (c_char_p, c_char_p, c_void_p, c_void_p, c_void_p)),
    "memspy_top": (c_int, (c_char_p, c_int, c_void_p, c_size_t, c_void_p)),
}


def _find() -> ctypes.CDLL | None:
    try:
        process = ctypes.CDLL(None)
    except (OSError, TypeError):  # a static Python, or Windows
        return None
    if not hasattr(process, "memspy_python_begin"):
        return None
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(process, name)
        function.restype, function.argtypes = result, arguments
    return process


library = _find()


def encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f'expected a name, as in memspy.op("load"), not {type(name).__name__}')
    return name.replace("\0", "\\0").encode(errors="backslashreplace")


def engines(function: str) -> list[Any]:
    """The library's scripts that have attached to an engine, and have that function."""
    scripts = getattr(sys.modules.get("_memspy"), "engines", ())
    return [script for script in scripts if hasattr(script, function)]
