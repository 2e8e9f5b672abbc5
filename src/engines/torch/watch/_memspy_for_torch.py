"""Tags each call of a torch.nn.Module with its instance path, such as ResNet.layer1.1.bn2.

layers.c sees the calls, and comes here only for a module that it does not know. No
global hook is registered: torch.compile warns about those, and traces them. Dynamo is told to skip
every function here, and those that a call runs use no Python code from elsewhere, since Dynamo
would try to compile it.
"""

from __future__ import annotations

import functools
import gc
import inspect
import sys
import weakref
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import _memspy_lifetimes
import _memspy_roles
from _memspy import after_import, around, is_ours
from _memspy_roles import in_c

Module = Any  # torch.nn.Module
COMPILED_CHILD = "_orig_mod"  # where torch.compile's wrapper keeps the model

# By id, since a module need not be hashable: its name, whether its outermost call ends a step, its
# tag from memspy.op, whether it has neither an owner nor parts, and weak references that
# remove the entry. layers.c must be told when an entry is replaced or removed.
Layer = tuple[bytes, bool, bytes, bool, object]
_layers: dict[int, Layer] = {}
_tags: dict[int, tuple[bytes, object]] = {}
_base: type | None = None  # torch.nn.Module, once its calls are watched
_model_has_run = False


def _children(module: Module) -> list[tuple[str, Module]]:
    children = module.__dict__.get("_modules")
    pairs = () if children is None else children.items()
    return [(key, child) for key, child in pairs if child is not None]


def _is_model(module: Module) -> bool:
    """Losses and data transforms are modules too, but have no parts."""
    return bool(_children(module) or module.__dict__.get("_parameters"))


def _name_tree(root: Module, rename: bool) -> None:
    """Names all under `root`. A module that has several paths gets a shortest one."""
    model = dict(_children(root)).get(COMPILED_CHILD, root)
    queue = [(getattr(type(model), "__name__", ""), root)]
    if "_c" in model.__dict__:  # TorchScript, which gives all modules one class
        queue = [(getattr(model, "original_name", queue[0][0]), root)]
    seen = {id(root)}
    for path, module in queue:
        key = id(module)
        if rename or key not in _layers:
            ends_step = module is root and _is_model(root) and "_is_replica" not in root.__dict__
            removers = functools.partial(_layers.pop, key), in_c.layers_changed
            forget = [weakref.ref(module, each) for each in removers]
            tag = _tags[key][0] if key in _tags else b""
            is_loose = module is root and not _is_model(root)
            _layers[key] = (path.encode(errors="replace"), ends_step, tag, is_loose, forget)
        for name, child in _children(module):
            if id(child) not in seen:
                seen.add(id(child))
                queue.append((path if name == COMPILED_CHILD else f"{path}.{name}", child))
    if rename:
        in_c.layers_changed()


def _called_from_a_method() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        code = frame.f_code
        if code.co_varnames[:1] == ("self",) and code.co_name != "_wrapped_call_impl":
            return True
        frame = frame.f_back
    return False


def _name_all_models(base: type) -> None:
    """The owner's own call is not seen in `model.forward(x)` or `model.generate(x)`. Searching
    all objects for it is slow, so that is done once, and only where there can be one."""
    if not _called_from_a_method():
        return
    modules = in_c.instances_of(base, gc.get_objects)
    owned = {id(child) for each in modules for _, child in _children(each)}
    for each in modules:
        if id(each) not in owned and _children(each):
            _name_tree(each, rename=False)
            _memspy_roles.notice_model(each)


def _learn(base: type, module: Module, inside_a_layer: int) -> Layer:
    global _model_has_run
    key, is_first_model = id(module), not _model_has_run and _is_model(module)
    if is_first_model:
        _model_has_run = True
        _name_all_models(base)
    if key not in _layers:
        # A container made during a call, such as a slice of a Sequential, must not rename its
        # parts. A model that was built around parts which have already run should.
        _name_tree(module, rename=not inside_a_layer)
    if _is_model(module) and (is_first_model or not inside_a_layer):
        _memspy_roles.notice_model(module)
    if is_first_model:
        # It ends steps even as a part of another model, whose own call may never come.
        name, _, tag, is_loose, forget = _layers[key]
        _layers[key] = (name, True, tag, is_loose, forget)
        in_c.work_began()
    return _layers[key]


def tag_calls(module: object, tag: bytes) -> bool:
    """For memspy.op. Returns whether this is a module."""
    if not _base or not issubclass(type(module), _base):
        return False
    key = id(module)
    _tags[key] = (tag, weakref.ref(module, functools.partial(_tags.pop, key)))
    if key in _layers:
        name, ends_step, _, is_loose, forget = _layers[key]
        _layers[key] = (name, ends_step, tag, is_loose, forget)
        in_c.layers_changed()
    return True


label_now = _memspy_roles.label_now


class _Fetch:
    """Stands in for a fetcher's method. A DataLoader's worker runs no model, so there each batch
    is the work and a step."""

    def __init__(self, torch: ModuleType, original: Any) -> None:  # noqa: ANN401
        self._original, self._worker_info = original, torch.utils.data.get_worker_info

    def __get__(self, fetcher: Any, owner: type | None = None) -> object:  # noqa: ANN401
        fetch = self._original.__get__(fetcher, owner)
        if fetcher is None or self._worker_info() is None:
            return fetch
        name, key = type(fetcher.dataset).__name__.encode(errors="replace"), id(fetcher)
        return around(lambda *_: in_c.begin_batch(name, key), fetch, lambda _: in_c.end_batch(key))


def _list_operators(torch: ModuleType) -> bytes:
    return "\n".join([*torch._C._dispatch_get_all_op_names(), ""]).encode(errors="replace")


def _code_within(code: CodeType) -> list[CodeType]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [code, *(found for each in inner for found in _code_within(each))]


def _hide_from_dynamo(call: object, eval_frame: ModuleType) -> None:
    if not hasattr(eval_frame, "skip_code"):
        in_c.watch_layers(call, _layers, None)  # learns no more modules
        in_c.warn_of_layers(b"this PyTorch's compiler cannot be told to skip memspy")
        return
    _memspy_lifetimes.watch_compiled_steps()
    scripts = [globals(), vars(_memspy_roles), vars(_memspy_lifetimes)]
    names = [script["__name__"] for script in scripts]
    for value in [_Fetch.__get__, *(each for script in scripts for each in script.values())]:
        if type(value) is FunctionType and value.__module__ in names:
            for code in _code_within(value.__code__):
                eval_frame.skip_code(code)


def attach(torch: ModuleType) -> None:
    if (ranks := in_c.dry_run_ranks()) is not None and hasattr(torch, "distributed"):
        __import__("_memspy_dry_run").attach(torch, ranks)
    if not in_c.may_attach():  # it may be something else of that name
        return
    # This runs inside the program's import, which an unforeseen PyTorch must not break.
    try:
        _watch(torch)
    except (AttributeError, TypeError) as error:
        if not is_ours(error):
            raise
        in_c.warn_of_layers(str(error).encode(errors="replace"))


def _watch(torch: ModuleType) -> None:
    global _base
    # PyTorch calls both of these functions as f(*arguments), which every Python lets C divert.
    base = torch.nn.Module
    call = getattr(base, "_call_impl", None)
    if not call or not in_c.watch_layers(call, _layers, functools.partial(_learn, base)):
        in_c.warn_of_layers(b"Module._call_impl is not the function that memspy expects")
        return
    _base = base
    in_c.watch_optimizers(inspect.unwrap(torch.optim.Optimizer.add_param_group))
    if _memspy_roles.attach(torch):
        _memspy_lifetimes.attach(torch)
    in_c.watch_naming(torch.is_grad_enabled, functools.partial(_list_operators, torch))
    fetchers = sys.modules.get("torch.utils.data._utils.fetch")
    for name in ("_MapDatasetFetcher", "_IterableDatasetFetcher"):
        if fetcher := getattr(fetchers, name, None):
            fetcher.fetch = _Fetch(torch, fetcher.fetch)
    after_import("torch._dynamo.eval_frame", functools.partial(_hide_from_dynamo, call))
