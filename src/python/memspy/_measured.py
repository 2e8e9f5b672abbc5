"""What a measure found in one space. The library shares it out and puts it into words."""

from __future__ import annotations

import ctypes
import functools
import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._library import MeasureStruct, encode, library


class LineFigures(NamedTuple):
    """The first three are None for the bytes that have no line."""

    file: str | None
    line: int | None
    function: str | None
    at_peak_bytes: int
    estimated: bool


class Cell(NamedTuple):
    """Source that is in no file."""

    file: str
    label: str
    text: str


class Measured:
    """Every figure is a change since the measure began, so what freed older blocks is negative."""

    def __init__(self, figures: MeasureStruct, sites: bytes) -> None:
        self.space: str = figures.space.decode(errors="replace")
        self.peak_bytes: int = figures.peak_bytes
        self.kept_bytes: int = figures.kept_bytes
        self._recorded = bytes(figures), sites

    def _ask(self, cells: Sequence[Cell]) -> dict[str, Any]:
        """This reads the whole capture."""
        assert library
        texts = (ctypes.c_char_p * (3 * len(cells) + 3))(*(encode(t) for c in cells for t in c))
        size, out = ctypes.c_size_t(1 << 14), ctypes.create_string_buffer(0)
        while size.value > len(out):
            out = ctypes.create_string_buffer(size.value)
            status = library.memspy_measure_explain(*self._recorded, texts, out, ctypes.byref(size))
            if status:
                raise OSError(status, os.strerror(status))
        answer: dict[str, Any] = json.loads(out.raw[: size.value])
        return answer

    @functools.cached_property
    def _answer(self) -> dict[str, Any]:
        return self._ask(())

    @property
    def roles(self) -> dict[str, int]:
        """Each role's part of the peak, largest first."""
        return dict(self._answer["roles"])

    @property
    def lines(self) -> list[LineFigures]:
        """Each line's part of the peak, largest first."""
        return [LineFigures(**line) for line in self._answer["lines"]]

    def describe(self, headline: str | None = None, cells: Sequence[Cell] = ()) -> str:
        """The headline, then the roles and the largest lines."""
        answer = self._ask(cells) if cells else self._answer
        return f"{headline or answer['headline']}{answer['details']}"

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<{self._answer['headline'][:-1]}>"
