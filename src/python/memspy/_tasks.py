"""Tags that follow their asyncio task.

The library keeps tags by thread. A task's open tags live in a context variable, and are put on the
thread for each of the task's steps. A loop schedules every step with call_soon, so that is where a
loop learns this, when one of its tasks first opens a tag.
"""

from __future__ import annotations

import contextvars
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ._library import library

if TYPE_CHECKING:
    import asyncio


class Tag(NamedTuple):
    owner: object
    name: bytes
    path: int  # a memspy_tag
    start_ns: int
    task: Callable[[], object]  # a weak reference to the one that opened it


class _Thread(threading.local):
    shown: tuple[Tag, ...] = ()


_open: contextvars.ContextVar[tuple[Tag, ...]] = contextvars.ContextVar("memspy", default=())
_thread = _Thread()


def _show(tags: tuple[Tag, ...]) -> None:
    shown, same = _thread.shown, 0
    if shown is tags or not library:
        return
    while same < min(len(shown), len(tags)) and shown[same] is tags[same]:
        same += 1
    for tag in reversed(shown[same:]):
        library.memspy_python_end(id(tag))
    for tag in tags[same:]:
        library.memspy_python_resume(tag.path, id(tag))
    _thread.shown = tags


def _set(tags: tuple[Tag, ...]) -> None:
    _open.set(tags)
    _show(tags)


class _Step:
    """A loop's callback, which looks like the callback itself in asyncio's messages."""

    def __init__(self, callback: Callable[..., object]) -> None:
        self.__wrapped__ = callback

    def __getattr__(self, name: str) -> object:
        return getattr(self.__wrapped__, name)

    def __call__(self, *arguments: object) -> None:
        _show(_open.get())
        try:
            self.__wrapped__(*arguments)
        finally:
            _show(())


class _CallSoon:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._call_soon = loop.call_soon

    def __call__(
        self,
        callback: Callable[..., object],
        *arguments: object,
        context: contextvars.Context | None = None,
    ) -> asyncio.Handle:
        # A task always gives its context. Other callbacks are left as they are.
        step = callback if context is None else _Step(callback)
        return self._call_soon(step, *arguments, context=context)


def _running_task() -> Any:  # noqa: ANN401
    """The task that is running on this thread, or None."""
    module = sys.modules.get("asyncio")
    loop = hasattr(module, "current_task") and module and module._get_running_loop()
    return module.current_task(loop) if module and loop else None


def _own_tags(task: object) -> tuple[Tag, ...]:
    """Of the tags that a task has inherited, the innermost has the whole path. The others are
    dropped, or each task of a chain would hand on more than the one before."""
    tags = _open.get()
    return tags[-1:] if tags and tags[-1].task() is not task else tags


def enter(owner: object, name: bytes) -> bool:
    """Opens a tag of the running task. Returns False if no task is running."""
    task = _running_task()
    if not task or not library:
        return False
    loop = task.get_loop()
    if hasattr(loop, "__dict__") and not isinstance(loop.call_soon, _CallSoon):
        loop.call_soon = _CallSoon(loop)
        loop.call_soon(_show, ())  # this step began without _Step, which would have cleared up
    tags = _own_tags(task)
    _show(tags)
    path = library.memspy_python_child(name)
    _set((*tags, Tag(owner, name, path, time.monotonic_ns(), weakref.ref(task))))
    return True


def leave(owner: object) -> bool:
    """Closes the owner's innermost tag. Returns False if the running task has none."""
    tags = _open.get()
    places = [at for at, tag in enumerate(tags) if tag.owner is owner]
    if not places or not library or not _running_task():
        return False
    at = places[-1]
    _show(tags[:at])
    library.memspy_op_time(tags[at].name, time.monotonic_ns() - tags[at].start_ns)
    _set(tags[:at] + tags[at + 1 :])
    return True


def resume(inner: tuple[Tag, ...]) -> int:
    """Reopens the tags that `suspend` gave, and returns what to pass to it next."""
    tags = _own_tags(_running_task()) if _open.get() else ()
    if inner or tags != _open.get():
        _set(tags + inner)
    return len(tags)


def suspend(outer_count: int) -> tuple[Tag, ...]:
    """Takes away the tags that a generator has opened, while it does not run."""
    tags = _open.get()
    if len(tags) > outer_count:
        _set(tags[:outer_count])
    return tags[outer_count:]
