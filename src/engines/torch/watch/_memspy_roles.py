"""Tells the library which tensors are weights, gradients, optimizer state and a KV cache.

The labels are read from the program's own objects at the ends of phases, when the library's budget
allows. This calls none of the program's code and keeps none of its objects alive. It holds no weak
reference to a tensor either, since torch.utils.swap_tensors refuses such a tensor. As in
_memspy_for_torch, Dynamo skips every function here, and they use no Python code from elsewhere.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import itertools
import struct
import weakref
from types import ModuleType, SimpleNamespace
from typing import Any

from _memspy import around, is_ours

Module = Any
Optimizer = Any
Tensor = Any

# As in src/features/roles/format.h and record.h.
WEIGHTS, GRADIENTS, OPTIMIZER_STATE, KV_CACHE = 1, 2, 3, 5
OTHER, BACKWARD, OPTIMIZER = 0, 3, 4
LABELS_OF_ALL = 2

# What hand-written models call their caches.
CACHE_NAMES = {"k_cache", "v_cache", "kv_cache", "cache_k", "cache_v", "key_cache", "value_cache"}
# What transformers calls the one that a model returns, in its several versions.
RETURNED_CACHE_NAMES = ("cache", "past_key_values", "cache_params")
CACHE_DEPTH, STATE_DEPTH, SCALES_DEPTH = 6, 3, 3

# The functions of scripts.c.
in_c = SimpleNamespace(
    **ctypes.PYFUNCTYPE(ctypes.py_object)(("memspy_python_torch", ctypes.PyDLL(None)))()
)
_torch: Any = None
_base: Any = None  # the class of all tensors, whose properties a subclass may have replaced
_plain_types: set[type] = set()
_scalar_types: tuple[type, ...] = (type(None), bool, int, float, str)
_models: dict[int, weakref.ref[Module]] = {}
_cache_owners: dict[int, weakref.ref[Module]] = {}
optimizers: dict[int, weakref.ref[Optimizer]] = {}
# _memspy_lifetimes sets these three.
meet_model: Any = None
describe_models: Any = None
after_backward: Any = None


def members_of(value: object) -> dict[str, Any]:
    members = in_c.members(value)
    return members if type(members) is dict else {}


def _gather(value: Any, depth: int, found: list[Tensor]) -> None:  # noqa: ANN401
    """Finds the tensors in containers and objects."""
    tensors = in_c.instances_within(value, depth, _base, _scalar_types)
    found += tensors
    for tensor in tensors:
        # A subclass, such as a shard or a quantised weight, may keep its data in other tensors.
        if type(tensor) not in _plain_types:
            found += in_c.instances_within(members_of(tensor), 1, _base, _scalar_types)
            if type(tensor).__name__ == "DTensor":
                found.append(tensor._local_tensor)


def _gather_scales(holder: object, depth: int, found: list[Tensor], seen: set[int]) -> None:
    """A quantised weight keeps its scales in attributes, which may be quantised in turn."""
    for part in members_of(holder).values():
        kind = type(part)
        if kind in _scalar_types or id(part) in seen or issubclass(kind, _torch.nn.Module):
            continue
        seen.add(id(part))
        if issubclass(kind, _torch.Tensor):
            _gather(part, 1, found)
        elif depth > 1:
            _gather_scales(part, depth - 1, found, seen)


def _addresses(tensors: list[Tensor]) -> list[int]:
    """Where their storages begin. Unlike data_ptr, this copies no tensor that is copy-on-write."""
    address_of = _torch._C._data_address
    try:
        return list(map(address_of, tensors))
    except RuntimeError as error:  # one has no storage: it is sparse, say
        if not is_ours(error):
            raise
        if len(tensors) == 1:
            return [0]
        return [_addresses([tensor])[0] for tensor in tensors]


def _label(role: int, tensors: list[Tensor]) -> None:
    addresses = _addresses(tensors)
    count = len(addresses)
    packed = struct.pack(f"{count}Q", *addresses)
    if not count or not in_c.label(role, packed, count):
        return
    # Some lie in mapped files, where a storage may be the whole file. Tied weights count once.
    sizes = {}
    for address, tensor in zip(addresses, tensors):
        if address:
            offset = _base.storage_offset(tensor) * _base.element_size(tensor)
            sizes[address + offset] = _base.nbytes.__get__(tensor)
    packed = struct.pack(f"{2 * len(sizes)}Q", *sizes, *sizes.values())
    in_c.label_mapped(role, packed, len(sizes))


def alive(references: dict[int, weakref.ref[Any]]) -> list[Any]:
    found = [reference() for reference in list(references.values())]
    return [each for each in found if each is not None]


def _label_models(modules: list[Module], trainers: list[Optimizer]) -> None:
    if describe_models and in_c.is_watched():
        describe_models(modules, trainers)
    held: list[Any] = []
    seen = set(map(id, modules))
    for module in modules:
        members = members_of(module)
        for key in ("_parameters", "_buffers", "_modules"):
            table = members.get(key)
            if not table:
                continue
            if key == "_modules":
                children = [child for _, child in table.items() if id(child) not in seen]
                seen.update(map(id, children))
                modules += children
                continue
            for name, tensor in table.items():
                if name in CACHE_NAMES and key == "_buffers":
                    _remember(_cache_owners, module)
                else:
                    held.append(tensor)
        if not CACHE_NAMES.isdisjoint(members):
            _remember(_cache_owners, module)

    if _cache_owners:
        in_c.expect_plain_caches()

    state: list[Tensor] = []
    for optimizer in trainers:
        members = members_of(optimizer)
        for group in members.get("param_groups", ()):
            held += group["params"]
        _gather(members.get("state"), STATE_DEPTH, state)

    weights: list[Tensor] = []
    gradients: list[Tensor] = []
    for tensor in {id(each): each for each in held if each is not None}.values():
        # Only a leaf may be asked for its gradient without a warning.
        if _base.is_leaf.__get__(tensor) and (gradient := _base.grad.__get__(tensor)) is not None:
            _gather(gradient, 1, gradients)
        members = members_of(tensor)
        if "_saved_grad_shard" in members:  # FSDP's flat parameter
            weights.append(tensor)
            continue
        _gather(tensor, 1, weights)
        # On a weight that is trained, libraries hang gradients and state.
        if members and not _base.requires_grad.__get__(tensor):
            _gather_scales(tensor, SCALES_DEPTH, weights, seen)
    _label(WEIGHTS, weights)
    _label(GRADIENTS, gradients)
    _label(OPTIMIZER_STATE, state)


def _label_caches(result: Any) -> None:  # noqa: ANN401
    """Modules keep theirs, and transformers returns one. One in a graph counts as activations."""
    found: list[Tensor] = []
    for members in map(members_of, alive(_cache_owners)):
        for table in members, members["_buffers"]:
            for name, value in table.items():
                if name in CACHE_NAMES:
                    _gather(value, STATE_DEPTH, found)
    if issubclass(type(result), dict):
        for name in RETURNED_CACHE_NAMES:
            if (value := dict.get(result, name)) is not None:
                _gather(value, CACHE_DEPTH, found)
    elif type(result) is tuple:
        for each in result:
            if type(each).__name__.endswith("Cache"):
                _gather(each, CACHE_DEPTH, found)
    _label(KV_CACHE, list(itertools.filterfalse(_base.requires_grad.__get__, found)))


def safely(function: Any, *arguments: object) -> None:  # noqa: ANN401
    """An object that is not what it seems must not stop the program. It stays without a role."""
    try:
        with _torch._C.DisableTorchFunction():
            function(*arguments)
    except Exception as error:
        if not is_ours(error):
            raise
        in_c.warn_of_roles(type(error).__name__.encode(errors="replace"))


def _give_labels(labels: int, result: object = None) -> None:
    if labels == LABELS_OF_ALL:
        safely(_label_models, alive(_models), alive(optimizers))
    if labels:
        safely(_label_caches, result)
        in_c.labels_given(labels)


def _remember(references: dict[int, weakref.ref[Any]], value: object) -> None:
    if id(value) not in references:
        references[id(value)] = weakref.ref(value, functools.partial(references.pop, id(value)))


def notice_model(model: Module) -> None:
    """Its weights are labelled at once, in case its first call is its last."""
    if _torch:
        _remember(_models, model)
        safely(_label_models, [model], [])
        if meet_model and in_c.is_watched():
            safely(meet_model, model)
        safely(_label_caches, None)


def _notice_optimizer(optimizer: Optimizer) -> None:
    safely(_remember, optimizers, optimizer)


def _optimizer_step_code(self: Optimizer) -> None:
    """Takes the place of an empty method, which PyTorch calls after each step for profilers. Its
    own profiler reads `self`."""
    if not _is_traced():
        _notice_optimizer(self)
        _give_labels(in_c.labels_due(OPTIMIZER))


def _end_backward(_succeeded: int) -> None:
    in_c.end_backward()
    _give_labels(in_c.labels_due(BACKWARD))
    if after_backward:
        after_backward()


def label_now() -> None:
    """For memspy.measure. It is outside the budget."""
    if _torch and not _is_traced():
        in_c.name_again()
        safely(_label_models, alive(_models), alive(optimizers))


def _at_exit() -> None:
    """An exception that ended the program keeps its objects alive until now."""
    in_c.labels_due(OTHER)  # which starts their clock
    _give_labels(LABELS_OF_ALL)


_is_traced: Any = None


def attach(torch: ModuleType) -> bool:
    global _torch, _is_traced, _base, _scalar_types
    autograd: Any = getattr(torch, "autograd", None)
    optimizer = torch.optim.Optimizer
    needed = {
        "_data_address": torch._C,
        "_engine_run_backward": autograd,
        "_optimizer_step_code": optimizer,
        "is_dynamo_compiling": getattr(torch, "compiler", None),
    }
    for name, owner in needed.items():
        if not hasattr(owner, name):
            in_c.warn_of_roles(f"this PyTorch has no {name}".encode())
            return False
    if not in_c.watch_roles(_give_labels, _notice_optimizer):
        return False
    _torch, _is_traced = torch, torch.compiler.is_dynamo_compiling
    _base = torch._C.TensorBase
    _plain_types.update((torch.Tensor, torch.nn.Parameter))
    _scalar_types += (torch.dtype, torch.device)
    in_c.expect_plain_caches(_base, torch.Tensor, _scalar_types, RETURNED_CACHE_NAMES)
    autograd._engine_run_backward = around(
        in_c.begin_backward, autograd._engine_run_backward, _end_backward
    )
    optimizer._optimizer_step_code = _optimizer_step_code
    atexit.register(_at_exit)
    return True
