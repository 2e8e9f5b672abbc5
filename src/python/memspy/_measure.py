"""memspy.measure: the peak of a block of code."""

from __future__ import annotations

import ctypes
import warnings
from typing import TYPE_CHECKING

from ._library import MeasureStruct, SiteStruct, engines, library
from ._measured import LineFigures, Measured

if TYPE_CHECKING:
    from typing_extensions import Self


def how_to_start(command: str) -> str:
    return f"memspy is not watching this process. Start it with: memspy run -- {command}"


def _label_tensors() -> None:
    """The library reads a model's tensors only when its budget allows, which may be too late."""
    for engine in engines("label_now"):
        engine.label_now()


def _read(handle: int, *, with_sites: bool = True) -> dict[str, Measured]:
    assert library
    spaces: dict[str, Measured] = {}
    figures, index = MeasureStruct(), 0
    sites = (SiteStruct * 0)()
    while library.memspy_measure_read(handle, index, ctypes.byref(figures), sites, len(sites)):
        if with_sites and figures.site_count > len(sites):
            sites = (SiteStruct * figures.site_count)()
            continue
        if figures.space:
            measured = Measured(
                figures, bytes(sites)[: figures.site_count * ctypes.sizeof(SiteStruct)]
            )
            spaces.setdefault(measured.space, measured)
        index += 1
    return spaces


class measure:
    """Finds how far memory rises above its level at the start of a `with` block, on all threads.

    `space` is "host", which is all of the host's memory, or a space of the report. The figures can
    be read inside the block too. Unwatched, it warns, and they are None.
    """

    _leaves_out_imports = False

    def __init__(self, space: str = "host") -> None:
        if not isinstance(space, str):
            raise TypeError(f'expected a space, such as "heap", not {type(space).__name__}')
        self.space = space
        self._handle: int | None = None
        self._spaces: dict[str, Measured] | None = None

    def __enter__(self) -> Self:
        if self._handle:
            raise RuntimeError("this measure is open already; nest a new one")
        if not library:
            advice = how_to_start("python ...")
            warnings.warn(f"Nothing is measured: {advice}", RuntimeWarning, stacklevel=2)
            return self
        _label_tensors()
        self._spaces = None
        self._handle = library.memspy_measure_begin(self._leaves_out_imports)
        if not self._handle:
            raise MemoryError("memspy has no room for a measure")
        return self

    def __exit__(self, *exception: object) -> None:
        handle = self._handle
        if not library or not handle:
            return
        try:
            library.memspy_measure_stop(handle)
            _label_tensors()
            self._spaces = _read(handle)
        finally:
            self._handle = None
            library.memspy_measure_free(handle)

    def _all(self, *, with_sites: bool) -> dict[str, Measured]:
        if self._handle:
            return _read(self._handle, with_sites=with_sites)
        if library and self._spaces is None:
            raise RuntimeError("nothing was measured yet; write `with memspy.measure() as m:`")
        return self._spaces or {}

    def _chosen(self, *, with_sites: bool = True) -> Measured | None:
        spaces = self._all(with_sites=with_sites)
        if library and self.space not in spaces:
            raise LookupError(
                f"memspy has seen no space called {self.space!r}; there are: {', '.join(spaces)}"
            )
        return spaces.get(self.space)

    @property
    def spaces(self) -> dict[str, Measured]:
        """The same figures for "host" and for every space, each at its own peak."""
        return self._all(with_sites=True)

    @property
    def peak_bytes(self) -> int | None:
        chosen = self._chosen(with_sites=False)
        return chosen.peak_bytes if chosen else None

    @property
    def kept_bytes(self) -> int | None:
        """How far above its start the block ended."""
        chosen = self._chosen(with_sites=False)
        return chosen.kept_bytes if chosen else None

    @property
    def roles(self) -> dict[str, int] | None:
        chosen = self._chosen()
        return chosen.roles if chosen else None

    @property
    def lines(self) -> list[LineFigures] | None:
        chosen = self._chosen()
        return chosen.lines if chosen else None

    def __str__(self) -> str:
        return str(self._chosen() or how_to_start("python ..."))

    def __repr__(self) -> str:
        chosen = (self._spaces or {}).get(self.space)
        return repr(chosen) if chosen else f"memspy.measure({self.space!r})"
