"""Reports where the program reads a value that was never computed, and whether a size follows.

A size surely follows where an operator's result has as many items as its input has of some value.
Once a number is in Python it cannot be followed. So a size is taken to follow from an integer that
a model reads during its call, as a router does with its experts' loads, and from any number that
turns up in a new shape right after it was read.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import NamedTuple

import torch

from _memspy_roles import in_c
from _memspy_values import Tensor, is_float

# A program sizes a tensor by a number within a few lines of reading it.
OPERATORS_AFTER_A_READ = 16
# More numbers than this are data, such as predictions, and would match a size by chance.
MAX_SIZES_IN_A_READ = 256

_NOT_THE_PROGRAM = (os.path.dirname(torch.__file__) + os.sep, "<memspy>")  # noqa: PTH120
_MODEL_CALL = torch.nn.Module._call_impl.__code__

Place = tuple[str, int]


class _Read(NamedTuple):
    place: Place
    numbers: set[int]
    callers: set[CodeType]
    expires_at: int


_reads: list[_Read] = []
_shapes: set[tuple[int, ...]] = set()
_operator_count = 0


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def _frames_of_program() -> Iterator[FrameType]:
    return (each for each in _frames() if not each.f_code.co_filename.startswith(_NOT_THE_PROGRAM))


def _place() -> Place:
    frame = next(_frames_of_program(), None)
    return (frame.f_code.co_filename, frame.f_lineno or 0) if frame else ("<PyTorch>", 0)


def report(what: str, decides_size: bool, place: Place | None = None) -> None:
    file, line = place or _place()
    in_c.guess(os.fsencode(file), line, what.encode(), decides_size)


def see_read(values: Tensor) -> None:
    """The program is given `values`, which are on the CPU, in place of the real ones."""
    is_truth = values.dtype is torch.bool
    if not is_truth and not is_float(values) and any(f.f_code is _MODEL_CALL for f in _frames()):
        report("integers that a model reads during its call, such as its experts' loads", True)
        return
    if values.numel() == 1:
        report(f"a {'condition' if is_truth else 'number'}, taken as {values.item()}", False)
    else:
        report(f"a tensor of shape {list(values.shape)}, copied to the host", False)
    if not is_truth and not values.is_complex() and values.numel() <= MAX_SIZES_IN_A_READ:
        # A float's own stand-in, 1, is in too many shapes to tell anything.
        numbers = set(values.flatten().long().tolist()) - ({0, 1} if is_float(values) else set())
        callers = {frame.f_code for frame in _frames_of_program()}
        _reads.append(_Read(_place(), numbers, callers, _operator_count + OPERATORS_AFTER_A_READ))


def _follows(size: int, numbers: set[int]) -> bool:
    return size in numbers or (len(numbers) == 1 and min(numbers) > 1 and size % min(numbers) == 0)


def see_operator(tensors: list[Tensor]) -> None:
    global _operator_count
    _operator_count += 1
    for tensor in tensors:
        shape = tensor.shape
        if shape in _shapes:
            continue
        _shapes.add(shape)
        _reads[:] = [read for read in _reads if read.expires_at >= _operator_count]
        caller = next(_frames_of_program(), None) if _reads else None
        for read in _reads:
            is_near = caller and caller.f_code in read.callers
            if is_near and any(_follows(size, read.numbers) for size in shape):
                what = f"a number that then sizes a tensor, taken to be of shape {list(shape)}"
                report(what, True, read.place)
