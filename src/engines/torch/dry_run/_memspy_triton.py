"""Triton's kernels pass the dispatcher by, so what they may have written is no longer computed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

import _memspy_values as values
from _memspy import after_import


def _watch(owner: Any, function_of: Callable[[Any], Any]) -> None:  # noqa: ANN401
    run = owner.run

    @functools.wraps(run)
    def run_and_doubt(kernel: object, *arguments: object, **options: object) -> object:
        for name, argument in (*zip(function_of(kernel).arg_names, arguments), *options.items()):
            # Inductor calls those that it only reads in_ptr0 and so on.
            if type(argument) is torch.Tensor and not name.startswith("in_ptr"):
                values.doubt(argument)
        return run(kernel, *arguments, **options)

    owner.run = run_and_doubt


def attach() -> None:
    after_import("triton.runtime.jit", lambda it: _watch(it.JITFunction, lambda k: k))
    after_import(
        "torch._inductor.runtime.triton_heuristics",
        lambda it: _watch(it.CachingAutotuner, lambda k: k.fn),
    )
