"""Which tensors on the emulated GPU hold values, and access to them from the CPU.

The device's pages are host memory, and its kernels write nothing there. A storage is in one of
three states. A computed one holds what a real device would. A guessed one holds stand-ins, or what
was computed from them, so its values agree with each other but not with a real run's. Any other
holds rubbish, and is read as one stand-in throughout.
"""

from __future__ import annotations

import functools
import math
import weakref
from typing import Any

import torch

Tensor = Any

# Token ids, masks and indices of a large batch. Floats are followed for time steps and masks only.
MAX_INTEGERS, MAX_FLOATS = 1 << 20, 1 << 16
GUESSED = math.inf


class _State:
    """`missing_bytes` is how much of a storage has yet to be computed, or GUESSED. A storage that
    is too large to write has a `stand_in` instead of values."""

    __slots__ = ("forget", "missing_bytes", "stand_in")
    forget: object
    missing_bytes: float
    stand_in: object


# A storage with a Python object has one more owner, and autograd adds no gradient into such a one.
# So it is found by its address, and only those that are listed here get that object.
_states: dict[int, _State] = {}
_key = torch._C._storage_id


def is_float(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def _limit(tensor: Tensor) -> int:
    return MAX_FLOATS if is_float(tensor) else MAX_INTEGERS


def is_small(tensor: Tensor) -> bool:
    return bool(tensor.numel() <= _limit(tensor))


def holds_values(tensor: Tensor) -> bool:
    if not tensor.is_cuda:
        return is_small(tensor)
    state = _states.get(_key(tensor))
    return state.stand_in is None if state else not tensor.numel()


def is_computed(tensor: Tensor) -> bool:
    if not tensor.is_cuda or not tensor.numel():
        return True
    state = _states.get(_key(tensor))
    return state is not None and state.missing_bytes <= 0


def _alias(tensor: Tensor, address: int, span: int) -> Tensor:
    storage = torch._C._construct_storage_from_data_pointer(address, torch.device("cpu"), span)
    return torch.empty(0, dtype=tensor.dtype).set_(storage)


def on_host(tensor: Tensor) -> Tensor:
    """The same memory as a tensor of the CPU, of which autograd knows nothing."""
    if not tensor.numel():
        return torch.empty(tensor.shape, dtype=tensor.dtype)
    shape, strides = tensor.shape, tensor.stride()
    span = 1 + sum((size - 1) * strides[at] for at, size in enumerate(shape))
    return _alias(tensor, tensor.data_ptr(), span * tensor.itemsize).as_strided(shape, strides)


def _usual_stand_in(tensor: Tensor) -> int:
    """A float of 1 is finite and passes a threshold, a true mask selects the most, and 0 is a valid
    index."""
    return int(is_float(tensor) or tensor.dtype is torch.bool)


def read(tensor: Tensor) -> Tensor:
    """Its values on the CPU, or a stand-in of its shape that takes no memory."""
    if not tensor.is_cuda:
        return tensor
    if holds_values(tensor):
        return on_host(tensor)
    state = _states.get(_key(tensor))
    stand_in = state.stand_in if state else _usual_stand_in(tensor)
    return torch.full((), stand_in).to(tensor.dtype).expand(tensor.shape)


def _set_state(tensor: Tensor, missing_bytes: float, stand_in: object = None) -> None:
    key = _key(tensor)
    if key not in _states:
        _states[key] = state = _State()
        state.forget = weakref.ref(tensor.untyped_storage(), functools.partial(_states.pop, key))
    _states[key].missing_bytes, _states[key].stand_in = missing_bytes, stand_in


def forget(tensor: Tensor) -> None:
    """Something was written to it that nobody computed."""
    if tensor.is_cuda and tensor.numel():
        _states.pop(_key(tensor), None)


def doubt(tensor: Tensor) -> None:
    """It keeps its values, which a real device might have changed."""
    if tensor.is_cuda and (state := _states.get(_key(tensor))):
        state.missing_bytes = GUESSED


def assume(tensor: Tensor, stand_in: object) -> None:
    """For a tensor that is too large to write."""
    _set_state(tensor, GUESSED, stand_in)


def write(tensor: Tensor, values: Tensor, computed: bool) -> None:
    if not tensor.is_cuda or not tensor.numel():
        return
    storage = tensor.untyped_storage() if is_small(tensor) else None
    if storage is None or storage.nbytes() > _limit(tensor) * tensor.itemsize:
        forget(tensor)
        return
    missing_bytes = storage.nbytes()
    if tensor.nbytes < missing_bytes:
        if holds_values(tensor):
            missing_bytes = _states[_key(tensor)].missing_bytes
        else:
            _alias(tensor, storage.data_ptr(), missing_bytes).fill_(_usual_stand_in(tensor))
    on_host(tensor).copy_(values)
    # What a graph's capture computes, its replays would compute anew.
    computed = computed and not torch._C._cuda_isCurrentStreamCapturing()
    _set_state(tensor, missing_bytes - tensor.nbytes if computed else GUESSED)
