"""Gets between PyTorch's dispatcher and each of its CUDA kernels.

A torch function mode or a dispatch mode would turn PyTorch away from its fast paths, hold for one
thread only, and be seen by torch.compile. BackendSelect is the dispatcher's last stop before the
kernel, in every thread, and only the operators that make a tensor from nothing use it. By then
autograd, autocast, subclasses and the choice of an attention kernel have had their say.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

import _memspy_triton
from _memspy import after_import
from _memspy_repeat import Arguments, Call, Operator, tensors_in

Keys = Any  # torch._C.DispatchKeySet
Overload = Any
Kind = Any  # Call or Collective

_C: Any = torch._C
_KEY = _C.DispatchKey
_BELOW = _C._dispatch_keyset_full_after(_KEY.BackendSelect)
_NUMBERS = (bool, int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)
# PyTorch calls these with a number that it has put on the device, which cannot be passed to Python.
_LEFT_ALONE = {"aten::pow.Tensor_Tensor_out", "aten::isin.Tensor_Tensor_out"}
_set_eval_frame = _C._dynamo.eval_frame.set_eval_frame
_libraries: list[object] = []  # a registration lasts as long as its library


def _as_tensor(number: object, others: list[Any]) -> Any:  # noqa: ANN401
    """A tensor that promotes the others' type as the number would."""
    dtype = torch.result_type(others[-1], number) if others else None
    return torch.tensor(number, dtype=dtype, device="cpu")


class _Kernel:
    def __init__(self, overload: Overload, kind: Kind) -> None:
        self._overload, self._kind = overload, kind

    @functools.cached_property
    def _operator(self) -> Operator:
        return Operator(self._overload)

    @functools.cached_property
    def _tensor_positions(self) -> list[int]:
        arguments = self._overload._schema.arguments
        return [at for at, each in enumerate(arguments) if str(each.type) == "Tensor"]

    def _next(self, keys: Keys, arguments: Arguments) -> tuple[Callable[..., Any], Any, Arguments]:
        """The 2 of `x * 2` is a tensor in C++ and a number in Python, and redispatch refuses it."""
        overload = self._overload
        for at in self._tensor_positions:
            if at < len(arguments) and isinstance(arguments[at], _NUMBERS):
                key = keys.remove(_KEY.PythonDispatcher).highestPriorityTypeId()
                takes_numbers = _C._should_allow_numbers_as_tensors(self._operator.name)
                if takes_numbers and overload.has_kernel_for_dispatch_key(key):
                    return overload._op_dk, key, arguments
                tensor = _as_tensor(arguments[at], tensors_in(arguments))
                arguments = (*arguments[:at], tensor, *arguments[at + 1 :])
        return overload.redispatch, keys, arguments

    def run(self, keys: Keys, /, *arguments: object, **options: object) -> object:
        compiler = _set_eval_frame(None)  # or Dynamo would compile what this calls
        try:
            with _C.DisableTorchFunction():
                keys &= _BELOW
                call, where, arguments = self._next(keys, arguments)
                kernel = functools.partial(call, where, *arguments, **options)
                if keys.highestPriorityTypeId() != _KEY.CUDA:
                    return kernel()
                return self._kind(self._operator, arguments, options).run(kernel)
        finally:
            _set_eval_frame(compiler)


def _may_write(overload: Overload) -> bool:
    schema = overload._schema
    if overload.is_view or torch.Tag.inplace_view in overload.tags:
        return False
    only_asks = schema.name.startswith("aten::is_") or "barrier" in schema.name
    return bool(schema.is_mutable or schema.returns) and not only_asks


def _intercept(namespace: str, kind: Kind = Call) -> None:
    """An operator without a kernel of its own is made of others, except for copy_."""
    library = torch.library.Library(namespace, "IMPL")
    _libraries.append(library)
    taken = _LEFT_ALONE.union(_C._dispatch_get_registrations_for_dispatch_key("BackendSelect"))
    for full_name in [*_C._dispatch_get_registrations_for_dispatch_key("CUDA"), "aten::copy_"]:
        space, _, name = full_name.partition("::")
        if space == namespace and full_name not in taken:
            taken.add(full_name)
            packet, _, variant = name.partition(".")
            overload = getattr(getattr(getattr(torch.ops, space), packet), variant or "default")
            if _may_write(overload):
                library.impl(name, _Kernel(overload, kind).run, "BackendSelect", with_keyset=True)


def attach() -> None:
    _intercept("aten")
    if torch.distributed.is_available():
        _intercept("c10d", __import__("_memspy_collectives").Collective)
    _memspy_triton.attach()
    after_import("torchvision", lambda _: _intercept("torchvision"))
    after_import("torch._dynamo", lambda it: it.eval_frame.skip_code(_Kernel.run.__code__))
