"""What a measure found in one space, by role and by line."""

from __future__ import annotations

import ctypes
import functools
import linecache
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ._library import MeasureStruct, library

# As in src/features/roles/format.h and src/features/measure/record.h.
_ROLES = (
    "other",
    "weights",
    "gradients",
    "optimizer_state",
    "activations",
    "kv_cache",
    "temporaries",
    "imports",
)
_ESTIMATED, _TO_FIT, _IMPORT = 1, 2, 4

_NOTABLE_SHARE = 0.02  # of a line that is estimated, as in the report
_SHOWN_SHARE, _SHOWN_LINES, _SOURCE_WIDTH = 0.01, 8, 80


_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")


def show(count: int) -> str:
    value, unit = float(count), 0
    while abs(value) >= 1024 - 0.05 and unit + 1 < len(_UNITS):
        value, unit = value / 1024, unit + 1
    return f"{value:.{1 if unit else 0}f} {_UNITS[unit]}"


class Site(NamedTuple):
    key: int
    at_peak_bytes: int
    flags: int


class LineFigures(NamedTuple):
    """The first three are None for the bytes that have no line."""

    file: str | None
    line: int | None
    function: str | None
    at_peak_bytes: int
    estimated: bool


_Place = tuple["str | None", "int | None", "str | None"]
_NOWHERE: _Place = (None, None, None)


def _fit(sites: Sequence[Site], peak_bytes: int) -> list[Site]:
    """The peak is exact, so the samples of small blocks only say how to share out the rest."""
    missing = peak_bytes - sum(site.at_peak_bytes for site in sites)
    weight = sum(abs(site.at_peak_bytes) for site in sites if site.flags & _TO_FIT)
    fitted = []
    for site in sites:
        count = site.at_peak_bytes
        if site.flags & _TO_FIT:
            # One stray sample must not take the blame for much more than it stands for.
            count += int(abs(count) * max(-1, min(missing / weight, 1)))
        fitted.append(site._replace(at_peak_bytes=count))
    return fitted


def _places(sites: Sequence[Site]) -> list[_Place]:
    if not sites or not library:
        return []
    keys = (ctypes.c_uint64 * len(sites))(*(site.key for site in sites))
    size, text = ctypes.c_size_t(128 * len(sites)), ctypes.create_string_buffer(0)
    while size.value > len(text):
        text = ctypes.create_string_buffer(size.value)
        if status := library.memspy_measure_places(keys, len(keys), text, ctypes.byref(size)):
            raise OSError(status, os.strerror(status))
    fields = text.raw[: size.value].decode().split("\0")
    return [
        (file, int(line), function) if file else _NOWHERE
        for file, line, function in zip(fields[::3], fields[1::3], fields[2::3])
    ]


def _short(file: str) -> str:
    for folder in ("/site-packages/", "/dist-packages/"):
        if folder in file:
            return file.rpartition(folder)[2]
    try:
        return str(Path(file).relative_to(Path.cwd()))
    except (ValueError, OSError):
        return file


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


class Measured:
    """Every figure is a change since the measure began, so what freed older blocks is negative."""

    def __init__(self, figures: MeasureStruct, sites: Sequence[Site]) -> None:
        self.space: str = figures.space.decode(errors="replace")
        self.peak_bytes: int = figures.peak_bytes
        self.kept_bytes: int = figures.kept_bytes
        self._followed = dict(zip(_ROLES, figures.role_bytes))
        self._sites = _fit(sites, self.peak_bytes)

    @functools.cached_property
    def roles(self) -> dict[str, int]:
        """Each role's part of the peak, largest first."""
        roles = {**self._followed, "other": 0}
        roles["imports"] += sum(site.at_peak_bytes for site in self._sites if site.flags & _IMPORT)
        roles["other"] = self.peak_bytes - sum(roles.values())
        return dict(sorted(roles.items(), key=lambda item: -item[1]))

    @functools.cached_property
    def lines(self) -> list[LineFigures]:
        """Each line's part of the peak, largest first. Finding them reads the whole capture."""
        sums = {_NOWHERE: [self.peak_bytes - sum(site.at_peak_bytes for site in self._sites), 0]}
        for site, place in zip(self._sites, _places(self._sites)):
            counts = sums.setdefault(place, [0, 0])
            counts[0] += site.at_peak_bytes
            counts[1] += abs(site.at_peak_bytes) if site.flags & _ESTIMATED else 0
        lines = [
            LineFigures(*place, count, sampled >= _NOTABLE_SHARE * abs(count))
            for place, (count, sampled) in sums.items()
            if count
        ]
        return sorted(lines, key=lambda line: -line.at_peak_bytes)

    def _is_shown(self, count: int) -> bool:
        return bool(count) and abs(count) >= _SHOWN_SHARE * self.peak_bytes

    def _line_rows(self, name_file: Callable[[str], str | None]) -> list[tuple[str, str, str]]:
        rows = []
        largest = sorted(self.lines, key=lambda line: -abs(line.at_peak_bytes))[:_SHOWN_LINES]
        shown = [
            line for line in self.lines if line in largest and self._is_shown(line.at_peak_bytes)
        ]
        for line in shown:
            place, source = "(no line)", ""
            if line.file and line.line:
                place = f"{name_file(line.file) or _short(line.file)}:{line.line}"
                source = linecache.getline(line.file, line.line).strip()
            if len(source) > _SOURCE_WIDTH:
                source = source[: _SOURCE_WIDTH - 3] + "..."
            size = "~" * line.estimated + show(line.at_peak_bytes)
            rows.append((size, _printable(place), _printable(source)))
        rest = self.peak_bytes - sum(line.at_peak_bytes for line in shown)
        if self._is_shown(rest):
            rows.append((show(rest), f"{len(self.lines) - len(shown)} more", ""))
        return rows

    def details(self, name_file: Callable[[str], str | None] = lambda _: None) -> list[str]:
        """The roles and the largest lines, as lines of text."""
        rows = self._line_rows(name_file)
        width = max((len(place) for _, place, _ in rows), default=0)
        text = [f"{size:>12}  {place:{width}}  {source}".rstrip() for size, place, source in rows]
        roles = {role: count for role, count in self.roles.items() if self._is_shown(count)}
        if roles.keys() - {"other"}:
            names = {"optimizer_state": "optimizer state", "kv_cache": "KV cache"}
            parts = (f"{names.get(role, role)} {show(count)}" for role, count in roles.items())
            text.insert(0, f"  Made of {', '.join(parts)}.")
        if any(size.startswith("~") for size, _, _ in rows):
            text.append("  ~ is estimated from samples.")
        if any("-" in size for size, _, _ in rows):
            text.append("  A negative figure is memory from before the start that was freed.")
        return text

    def headline(self) -> str:
        return (
            f"{_printable(self.space)} peaked {show(self.peak_bytes)} above its start, and ended "
            f"{show(abs(self.kept_bytes))} {'below' if self.kept_bytes < 0 else 'above'} it."
        )

    def __str__(self) -> str:
        return "\n".join([self.headline(), *self.details()])

    def __repr__(self) -> str:
        return f"<{self.headline()[:-1]}>"
