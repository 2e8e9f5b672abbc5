"""The pytest marker limit_memory. The package's entry point loads it, and so does `memspy run`."""

from __future__ import annotations

import ctypes
import functools
import gc
import math
import re
import weakref
from collections.abc import Callable, Generator
from typing import Any

import pytest

from ._library import encode, library
from ._measure import how_to_start, measure

_MARKER = "limit_memory"
_MEMRAY_SIZE = re.compile(r"\+?[\d.]+\s*[kmgtp]?b", re.IGNORECASE)
# Beside pytest-memray: each marked test's marker, or None if that plugin checks it.
_claims: weakref.WeakKeyDictionary[pytest.Item, pytest.Mark | None] = weakref.WeakKeyDictionary()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f'{_MARKER}(limit, space="host"): fail if memory rises by more than the limit, such as '
        '"200 MiB", during the test. Needs `memspy run -- pytest`.',
    )


def _is_for_memray(mark: pytest.Mark) -> bool:
    """Of two plugins, the marker goes to the one that can check it, and to memspy if both can."""
    if library:
        return bool(mark.kwargs.get("current_thread_only"))
    limit = mark.args[0] if mark.args else mark.kwargs.get("limit")
    return "space" not in mark.kwargs and bool(_MEMRAY_SIZE.fullmatch(str(limit)))


@pytest.hookimpl(trylast=True)  # after -m has chosen the tests
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """pytest-memray acts on every marker of this name, and fails on "MiB". So memspy takes its own
    out of sight."""
    if not config.pluginmanager.has_plugin("memray"):
        return
    marks = [(item, mark) for item in items if (mark := item.get_closest_marker(_MARKER))]
    for item, _ in marks:
        for node in item.listchain():
            node.own_markers[:] = [each for each in node.own_markers if each.name != _MARKER]
    for item, mark in marks:
        _claims[item] = None if _is_for_memray(mark) else mark
        if _claims[item] is None:
            item.own_markers.append(mark)


class _OwnMemory(measure):
    """Only the first test to need a library would pay for its import."""

    _leaves_out_imports = True


def _read_size(size: object) -> int:
    assert library
    if hasattr(size, "__float__") and not isinstance(size, (str, bool)):
        if 0 <= (number := float(size)) < math.inf:
            return round(number)
    elif isinstance(size, str):
        count = ctypes.c_int64()
        if fault := library.memspy_python_size(encode(size), ctypes.byref(count)):
            raise ValueError(f"{size!r} is not a size: {fault.decode()}")
        return count.value
    raise ValueError(f'{size!r} is not a size, such as "200 MiB", "1.5G" or a number of bytes')


def _show_size(count: int) -> str:
    assert library
    shown = ctypes.create_string_buffer(32)
    library.memspy_python_show_size(count, shown)
    return shown.value.decode()


def _read_arguments(
    limit: object = None, *more: object, space: object = "host", **others: object
) -> tuple[int, measure]:
    if others.pop("current_thread_only", False):
        raise ValueError("memspy counts all threads, so current_thread_only needs pytest-memray")
    if limit is None or more or others:
        raise ValueError(f'write {_MARKER}("200 MiB") or {_MARKER}("2 GiB", space="torch:cuda:0")')
    return _read_size(limit), _OwnMemory(space)  # type: ignore[arg-type]


def _check(run: Callable[[], None], mark: pytest.Mark) -> str | None:
    """Runs the test, and says what is wrong with its memory."""
    __tracebackhide__ = True
    if not library:
        return how_to_start("pytest ...")
    try:
        limit, measuring = _read_arguments(*mark.args, **mark.kwargs)
    except (ValueError, TypeError) as error:
        return str(error)
    gc.collect()  # or earlier tests' garbage, freed during this one, would make room for it
    with measuring:
        run()
    try:
        peak = measuring.peak_bytes or 0
    except LookupError as error:
        return str(error)
    if peak <= limit:
        return None
    verdict = (
        f"{measuring.space} peaked {_show_size(peak)} above its start, "
        f"{_show_size(peak - limit)} over the limit of {_show_size(limit)}."
    )
    return measuring.spaces[measuring.space].describe(verdict)


def _run_within_limit(run: Callable[[], None], mark: pytest.Mark) -> None:
    __tracebackhide__ = True
    if problem := _check(run, mark):
        pytest.fail(f"{_MARKER}: {problem}", pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """The failure is raised from the test's own call, so that xfail and reruns see it."""
    mark = _claims.get(item, item.get_closest_marker(_MARKER))
    if mark:
        vars(item)["runtest"] = functools.partial(_run_within_limit, item.runtest, mark)
    yield
    if mark:
        vars(item).pop("runtest", None)
