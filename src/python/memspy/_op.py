"""memspy.op. Unwatched it returns what it is given, and watched that must behave the same."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from . import _tasks, _wrappers
from ._library import encode, engines, library

_Tagged = TypeVar("_Tagged")


def _is_traced() -> bool:
    """torch.compile reads this code without running it. It must find no call into the library,
    which would break its graph."""
    compiler = sys.modules.get("torch.compiler")
    is_compiling = getattr(compiler, "is_dynamo_compiling", None)
    return is_compiling is not None and is_compiling()


class op:
    """Tags what this thread or asyncio task allocates, as a `with` block or a decorator."""

    def __init__(self, name: str) -> None:
        self._name, self._encoded = name, encode(name)

    def __enter__(self) -> None:
        if not _is_traced() and library and not _tasks.enter(self, self._encoded):
            library.memspy_python_begin(self._encoded, id(self))

    def __exit__(self, *exception: object) -> None:
        if not _is_traced() and library and not _tasks.leave(self):
            library.memspy_python_end(id(self))

    def __call__(self, function: _Tagged) -> _Tagged:
        if _is_traced():
            return function
        if inspect.isasyncgenfunction(function):
            raise TypeError("memspy.op cannot decorate an async generator; use `with` inside it")
        return cast("_Tagged", _tag(self._name, function)) if library else function


def _wrap(name: str, function: FunctionType) -> FunctionType:
    block, drive = functools.partial(op, name), functools.partial(_Resumptions, name)
    return _wrappers.wrap(function, _is_traced, block, drive)


def _tag(name: str, thing: Any) -> object:  # noqa: ANN401
    assert library
    kind = type(thing)
    if kind is FunctionType:
        return _wrap(name, thing)
    if kind is MethodType:
        return MethodType(cast("Callable[..., object]", _tag(name, thing.__func__)), thing.__self__)
    if kind in (staticmethod, classmethod):
        return kind(_tag(name, thing.__func__))
    if kind is property and thing.fget:
        return thing.getter(_tag(name, thing.fget))
    if kind is functools.partial:
        tagged = kind(_tag(name, thing.func), *thing.args, **thing.keywords)
        vars(tagged).update(vars(thing))
        return tagged
    if issubclass(kind, type):
        # A class must stay itself, so the methods that make its instances are tagged in place.
        for maker in "__init__", "__new__":
            if type(vars(thing).get(maker)) in (FunctionType, staticmethod):
                type.__setattr__(thing, maker, _tag(name, vars(thing)[maker]))
                return thing
    elif any(engine.tag_calls(thing, encode(name)) for engine in engines("tag_calls")):
        return thing
    elif callable(thing) and hasattr(thing, "__name__"):
        return _Function(name, thing)
    library.memspy_python_untagged(encode(name), encode(kind.__name__))
    return thing


class _Function:
    """Stands for a function that is an object of another kind, such as a built-in one, an
    lru_cache, or one that a compiler has made. All but the call goes straight to that object."""

    def __init__(self, name: str, function: object) -> None:
        vars(self)["_memspy"] = name, function
        # The class has these two, so __getattr__ would not be asked.
        vars(self).update({key: getattr(function, key, None) for key in ("__doc__", "__module__")})

    def __call__(self, /, *arguments: object, **keywords: object) -> object:
        name, function = self._memspy
        if _is_traced():
            return function(*arguments, **keywords)
        with op(name):
            return function(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> object:
        binds = instance is not None and hasattr(type(self._memspy[1]), "__get__")
        return MethodType(self, instance) if binds else self

    def __getattr__(self, attribute: str) -> Any:  # noqa: ANN401
        return getattr(self._memspy[1], attribute)

    def __setattr__(self, attribute: str, value: object) -> None:
        setattr(self._memspy[1], attribute, value)

    def __dir__(self) -> list[str]:
        return dir(self._memspy[1])

    @property
    def __signature__(self) -> inspect.Signature:
        try:
            return inspect.signature(self._memspy[1])
        except ValueError as error:
            raise AttributeError from error

    def __repr__(self) -> str:
        return repr(self._memspy[1])

    def __reduce_ex__(self, protocol: Any) -> Any:  # noqa: ANN401
        """A function is pickled by its name, which leads to this or to what it stands for."""
        function = self._memspy[1]
        found: object = sys.modules.get(getattr(function, "__module__", ""))
        for part in getattr(function, "__qualname__", "").split("."):
            found = getattr(found, part, None)
        return function.__qualname__ if found is self else (next, (iter([function]),))


class _Resumptions:
    """Drives a generator or a coroutine, and holds the tag only while that runs."""

    def __init__(self, name: str, body: Any) -> None:  # noqa: ANN401
        self._name, self._body = encode(name), body
        self._inner: tuple[_tasks.Tag, ...] = ()

    def _run(self, resume: Callable[..., object], *arguments: object) -> object:
        if not library:  # a decorated function may be pickled and sent to an unwatched process
            return resume(*arguments)
        library.memspy_python_begin(self._name, id(self))
        outer_count = _tasks.resume(self._inner)
        try:
            return resume(*arguments)
        finally:
            self._inner = _tasks.suspend(outer_count)
            library.memspy_python_end(id(self))

    def __iter__(self) -> Any:  # noqa: ANN401
        return self

    __await__ = __iter__

    def __next__(self) -> object:
        return self.send(None)

    def send(self, value: object) -> object:
        return self._run(self._body.send, value)

    def throw(self, *exception: object) -> object:
        return self._run(self._body.throw, *exception)

    def close(self) -> None:
        self._run(self._body.close)
