"""Tags each call of a torch.nn.Module with its instance path, such as ResNet.layer1.1.bn2.

This wraps Module.__call__ and registers no global hook: torch.compile warns about those, and
traces them. Dynamo is told to skip every function here, and while it traces a model the wrapper
only forwards. The functions that a call runs use no Python code from elsewhere, since Dynamo
would try to compile it.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import sys
import weakref
from types import CodeType, FrameType, ModuleType
from typing import Any

from _memspy_imports import after_import

Module = Any  # torch.nn.Module
COMPILED_CHILD = "_orig_mod"  # where torch.compile's wrapper keeps the model

# By id, since a module need not be hashable: its name, whether its outermost call ends a step,
# and a weak reference that removes the entry.
_layers: dict[int, tuple[bytes, bool, object]] = {}
_library: Any = ctypes.PyDLL(None)  # its calls are too short to be worth releasing the GIL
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
            forget = weakref.ref(module, functools.partial(_layers.pop, key))
            _layers[key] = (path.encode(errors="replace"), ends_step, forget)
        for name, child in _children(module):
            if id(child) not in seen:
                seen.add(id(child))
                queue.append((path if name == COMPILED_CHILD else f"{path}.{name}", child))


def _called_from_a_method() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        code = frame.f_code
        if code.co_varnames[:1] == ("self",) and frame.f_globals is not globals():
            return True
        frame = frame.f_back
    return False


def _name_all_models(base: type) -> None:
    """The owner's own call is not seen in `model.forward(x)` or `model.generate(x)`. Searching
    all objects for it is slow, so that is done once, and only where there can be one."""
    if not _called_from_a_method():
        return
    modules = [each for each in gc.get_objects() if type.__subclasscheck__(base, type(each))]
    owned = {id(child) for each in modules for _, child in _children(each)}
    for each in modules:
        if id(each) not in owned and _children(each):
            _name_tree(each, rename=False)


def _learn(module: Module, base: type) -> tuple[bytes, bool, object]:
    global _model_has_run
    key, is_first_model = id(module), not _model_has_run and _is_model(module)
    if is_first_model:
        _model_has_run = True
        _name_all_models(base)
    if key not in _layers:
        # A container made during a call, such as a slice of a Sequential, must not rename its
        # parts. A model that was built around parts which have already run should.
        _name_tree(module, rename=not _inside_a_layer())
    if is_first_model:
        # It ends steps even as a part of another model, whose own call may never come.
        name, _, forget = _layers[key]
        _layers[key] = (name, True, forget)
        _library.memspy_work_began()
    return _layers[key]


def _inside_a_layer() -> bool:
    frame: FrameType | None = sys._getframe()
    calls = 0
    while frame and calls < 2:
        calls += frame.f_globals is globals() and frame.f_code.co_name == "call"
        frame = frame.f_back
    return calls == 2


def _wrap_call(torch: ModuleType) -> Any:  # noqa: ANN401
    begin, end = _library.memspy_layer_begin, _library.memspy_layer_end
    begin.argtypes = (ctypes.c_char_p, ctypes.c_void_p)
    end.argtypes, end.restype = (ctypes.c_void_p, ctypes.c_int), None
    base = torch.nn.Module
    original, is_traced = base.__call__, torch.compiler.is_dynamo_compiling

    @functools.wraps(original)
    def call(self: Module, *args: object, **kwargs: object) -> object:
        if is_traced():
            return original(self, *args, **kwargs)
        key = id(self)
        name, ends_step, _ = _layers.get(key) or _learn(self, base)
        outermost = False
        try:
            outermost = begin(name, key)
            return original(self, *args, **kwargs)
        finally:
            end(key, outermost and ends_step)

    return call


def _notice_optimizers(optimizer: Any) -> Any:  # noqa: ANN401
    original = optimizer.__init__

    @functools.wraps(original)
    def first_init(self: object, *args: object, **kwargs: object) -> None:
        if optimizer.__init__ is first_init:
            optimizer.__init__ = original
        _library.memspy_optimizer_made()
        original(self, *args, **kwargs)

    return first_init


def _watch_workers(torch: ModuleType, fetcher: Any) -> None:  # noqa: ANN401
    """A DataLoader's worker runs no model, so there each batch is the work and a step."""
    original, worker_info = fetcher.fetch, torch.utils.data.get_worker_info

    @functools.wraps(original)
    def fetch(self: Any, *args: object, **kwargs: object) -> object:  # noqa: ANN401
        if worker_info() is None:
            return original(self, *args, **kwargs)
        key = ctypes.c_void_p(id(self))
        _library.memspy_work_began()
        try:
            _library.memspy_range_begin(type(self.dataset).__name__.encode(errors="replace"), key)
            return original(self, *args, **kwargs)
        finally:
            _library.memspy_range_end(key)
            _library.memspy_step()

    fetcher.fetch = fetch


def _code_within(code: CodeType) -> list[CodeType]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [code, *(found for each in inner for found in _code_within(each))]


def attach(torch: ModuleType) -> None:
    if not hasattr(_library, "memspy_layers_attach") or not _library.memspy_layers_attach():
        return
    if not hasattr(getattr(torch, "compiler", None), "is_dynamo_compiling"):
        _library.memspy_layers_warn(b"this PyTorch has no torch.compiler.is_dynamo_compiling")
        return
    original = torch.nn.Module.__call__
    torch.nn.Module.__call__ = _wrap_call(torch)
    torch.optim.Optimizer.__init__ = _notice_optimizers(torch.optim.Optimizer)
    fetchers = sys.modules.get("torch.utils.data._utils.fetch")
    for name in ("_MapDatasetFetcher", "_IterableDatasetFetcher"):
        if hasattr(fetchers, name):
            _watch_workers(torch, getattr(fetchers, name))

    def hide_from_dynamo(eval_frame: ModuleType) -> None:
        if not hasattr(eval_frame, "skip_code"):
            torch.nn.Module.__call__ = original
            _library.memspy_layers_warn(b"this PyTorch's compiler cannot be told to skip memspy")
            return
        for value in list(globals().values()):
            if getattr(value, "__globals__", None) is globals():
                for code in _code_within(value.__code__):
                    eval_frame.skip_code(code)

    after_import("torch._dynamo.eval_frame", hide_from_dynamo)
