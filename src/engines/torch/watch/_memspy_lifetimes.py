"""Tells the log of lifetimes what only Python knows: the names of a model's tensors, which weights
an optimizer has, a call's inputs, and the steps of an optimizer that is compiled.

The rules of _memspy_roles hold here too.
"""

from __future__ import annotations

import atexit
import functools
import sys
from types import ModuleType
from typing import Any

import _memspy_roles
from _memspy_roles import Module, Optimizer, Tensor, alive, in_c, members_of, safely

STRAY = 8  # as in src/features/log/format.h
# Of transformers' models and of its Trainer. Its versions spell them differently.
OPTIONS = (
    "activation_checkpointing_enable",
    "gradient_checkpointing_enable",
    "activation_checkpointing",
)

_base: Any = None  # the class of all tensors
_versions: list[int] = []  # of a few weights, as the last backward pass ended
_passes = _passes_of_step = 0  # backward passes: since the last unmarked step, and in it


def _is_tensor(value: object) -> bool:
    return issubclass(type(value), _base)


def _native(tensor: Tensor) -> int:
    return int(_base._cdata.__get__(tensor))


def _see_inputs(tensors: list[Tensor]) -> None:
    for tensor in tensors:
        in_c.see_input(tensor, _native(tensor), _base.requires_grad.__get__(tensor))


def _groups(optimizers: list[Optimizer]) -> list[list[Tensor]]:
    return [g["params"] for each in optimizers for g in members_of(each).get("param_groups", ())]


def _describe(tensor: object, name: str, flags: int = 0) -> None:
    if _is_tensor(tensor):
        in_c.describe(_native(tensor), name.encode(errors="replace"), flags)


def _note_compiled_checkpoint() -> None:
    """The compiler numbers the checkpoints that it has traced, from 1."""
    module = sys.modules.get("torch._higher_order_ops.wrap")
    if module and repr(members_of(module).get("uid")) != "count(1)":
        in_c.note_option(b"compiled_checkpoint")


def _describe_models(models: list[Module], optimizers: list[Optimizer]) -> None:
    _note_compiled_checkpoint()
    trained = {id(weight): weight for group in _groups(optimizers) for weight in group}
    for weight in trained.values():
        in_c.note_trained(_native(weight))
    states: dict[int, Any] = {}
    for each in optimizers:
        state: Any = members_of(each).get("state")
        if issubclass(type(state), dict):
            states.update((id(weight), parts) for weight, parts in dict.items(state))

    queue = [(type(model).__name__, model) for model in models]
    seen = set(map(id, models))
    for path, module in queue:
        members = members_of(module)
        for name, child in (members.get("_modules") or {}).items():
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                is_wrapped = name == "_orig_mod"
                queue.append((type(child).__name__ if is_wrapped else f"{path}.{name}", child))
        for name, buffer in (members.get("_buffers") or {}).items():
            _describe(buffer, f"{path}.{name}")
        for name, weight in (members.get("_parameters") or {}).items():
            if not _is_tensor(weight):
                continue
            _describe(weight, f"{path}.{name}")
            if _base.is_leaf.__get__(weight):
                flags = STRAY if trained and id(weight) not in trained else 0
                _describe(_base.grad.__get__(weight), f"{path}.{name}.grad", flags)
            if type(parts := states.get(id(weight))) is dict:
                for key, part in parts.items():
                    if type(key) is str:
                        _describe(part, f"{path}.{name}.{key}")


def _note_options(model: Module) -> None:
    arguments = members_of(sys.modules.get("transformers.training_args")).get("TrainingArguments")
    for kind in (*type(model).__mro__, *([arguments] if arguments else ())):
        for name in OPTIONS:
            if name in vars(kind):
                in_c.note_option(name.encode())


def _meet_model(model: Module) -> None:
    """Before its first call, which may fail: does it ask for gradients that no optimizer takes?"""
    trained = [weight for group in _groups(alive(_memspy_roles.optimizers)) for weight in group]
    for weight in trained:
        in_c.note_trained(_native(weight))
    known = set(map(id, trained))
    # An optimizer with weights of another type may be training a more precise copy of the model.
    kinds = {_base.dtype.__get__(weight) for weight in trained}
    modules, seen, classes = [model], {id(model)}, set()
    for module in modules:
        members = members_of(module)
        if type(module) not in classes:
            classes.add(type(module))
            _note_options(module)
        for child in (members.get("_modules") or {}).values():
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                modules.append(child)
        for weight in (members.get("_parameters") or {}).values():
            is_stray = _is_tensor(weight) and id(weight) not in known
            if (
                is_stray
                and _base.requires_grad.__get__(weight)
                and _base.dtype.__get__(weight) in kinds
            ):
                in_c.strays_exist()


def _read_versions(into: list[int]) -> None:
    """A group's first or last weight may be frozen, so one between them is read too."""
    for group in _groups(alive(_memspy_roles.optimizers)):
        for weight in group[:1] + group[len(group) // 2 :][:1] + group[-1:]:
            if not _base.is_inference(weight):
                into.append(_base._version.__get__(weight))


def _has_stepped() -> bool:
    """Dynamo leaves out the range that marks a step, but the weights' versions still move on. An
    optimizer that is gone has taken its last step if that had as many passes as the one before."""
    global _passes, _passes_of_step
    now: list[int] = []
    safely(_read_versions, now)
    stepped = len(now) == len(_versions) and now != _versions if now else _passes == _passes_of_step
    if stepped:
        _passes, _passes_of_step = 0, _passes
    return stepped


def _after_backward() -> None:
    global _passes
    _passes += 1
    _versions.clear()
    safely(_read_versions, _versions)
    in_c.await_step(bool(_versions))


def attach(torch: ModuleType) -> None:
    global _base
    _base = torch._C.TensorBase
    _memspy_roles.describe_models = _describe_models
    _memspy_roles.meet_model = _meet_model
    in_c.watch_passes(functools.partial(safely, _see_inputs), _has_stepped, True, _base)
    atexit.register(in_c.find_unmarked_step)


def watch_compiled_steps() -> None:
    _memspy_roles.after_backward = _after_backward
