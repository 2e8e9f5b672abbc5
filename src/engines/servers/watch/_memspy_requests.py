"""What the scripts for web frameworks share. Each watches where its application is called and
where that finds the route, so the server in front of it does not matter.

A tag is made only of patterns that the program wrote. Nothing of the URL gets into one.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from _memspy import after_import, functions_of, stand_in

in_c: Any = functions_of("servers")
# A class, its method, that method's parameters, and `before` and `after` as for stand_in.
Hook = tuple[str, str, str, Callable[..., object], Any]

_follows: bool | None = None


def _method(module: ModuleType, hook: Hook) -> FunctionType | None:
    owner, name, parameters = hook[:3]
    function = getattr(vars(module).get(owner), "__dict__", {}).get(name)
    if type(function) is not FunctionType:
        return None
    code, expected = function.__code__, parameters.split()
    found = list(code.co_varnames[: code.co_argcount])
    if expected[-1] == "...":
        found[len(expected) - 1 :] = ["..."]
    return function if found == expected else None


def _watch(module: ModuleType, hooks: tuple[Hook, ...]) -> bool:
    """Watches all of these methods, or none."""
    for hook in hooks:
        if not _method(module, hook):
            in_c.warn(f"{module.__name__}.{hook[0]}.{hook[1]} is not what memspy expects")
            return False
    for hook in hooks:
        setattr(vars(module)[hook[0]], hook[1], stand_in(_method(module, hook), *hook[3:]))
    return True


def watch(module: ModuleType, *hooks: Hook, serves: str = "") -> None:
    global _follows
    if _follows is None:
        _follows = bool(in_c.is_wanted()) and _follow_work()
    if _follows and _watch(module, hooks) and serves:
        in_c.attached(serves)


def _lend(item: object, *_: object, **__: object) -> None:
    if route := in_c.lend():
        vars(item)["_memspy_route"] = route


def _borrow(item: object, *_: object) -> object:
    route = vars(item).get("_memspy_route")
    return in_c.borrow(route) if route else None


def _follow_into_pools(module: ModuleType) -> None:
    """A ThreadPoolExecutor hands no context on."""
    made: Hook = ("_WorkItem", "__init__", "self ...", _lend, None)
    _watch(module, (made, ("_WorkItem", "run", "self ...", _borrow, in_c.end_with)))


def _follow_uvloop(module: ModuleType) -> None:
    if not in_c.watch_module(vars(module).get("Loop")):
        in_c.warn("this uvloop does not change tasks as memspy expects")


def _follow_work() -> bool:
    if not in_c.watch_contexts():
        in_c.warn("this Python's contextvars are not what memspy expects")
        return False
    after_import("concurrent.futures.thread", _follow_into_pools)
    after_import("uvloop.loop", _follow_uvloop)
    after_import("greenlet", lambda it: in_c.call_before_wsgi(lambda: _follow_greenlets(it)))
    return True


def _follow_greenlets(greenlet: Any) -> None:  # noqa: ANN401
    """gevent serves each request in a greenlet, which has a context of its own."""
    if greenlet.getcurrent().parent is not None:
        tracer = greenlet.gettrace()
        if type(tracer) is not type(len) or tracer.__name__ != "follow":
            greenlet.settrace(in_c.follower(tracer))


def wsgi_call(owner: str, name: str = "__call__") -> Hook:
    return owner, name, "self environ start_response", in_c.begin_wsgi, in_c.end_with


def asgi_call(owner: str) -> Hook:
    return owner, "__call__", "self scope receive send", in_c.begin_asgi, in_c.end_with


def body_close(owner: str) -> Hook:
    """A WSGI response may be streamed after the application has returned."""
    return owner, "close", "self", in_c.closing, in_c.end_with
