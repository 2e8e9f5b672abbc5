"""Names JAX's jitted functions, tags their compilation, and finds the steps.

Every operation of JAX runs through a jitted function, which jaxlib's `pjit` makes. calls.c tags the
calls of all of them, and comes here for those of the program's own.
"""

from __future__ import annotations

import functools
import sys
import weakref
from types import FunctionType, ModuleType
from typing import Any

from _memspy import after_import, functions_of, stand_in

in_c: Any = functions_of("jax")

OLDEST = 0, 6, 1  # of jaxlib
KNOWN_POOLS = (0, 10), (0, 12)  # the first and last series against which tasks.c was checked
OPERATOR_PACKAGES = "jax", "optax"  # their functions are parts of a step
INSPECTED_CALLS = 4  # of each function: by then a loop feeds its results back
STAGES = {
    "/jax/core/compile/jaxpr_trace_duration": b"trace",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": b"lower",
    "/jax/core/compile/backend_compile_duration": b"compile",
}

Form = tuple[object, object]  # an array's shape and type
Seen = tuple[Any, Form, int]  # a weak reference to an array, its form, and its bytes

_functions: dict[int, tuple[bytes, _Function | None, object]] = {}
_version = ""
_tasks_are_tried = False


class _Function:
    """What has been seen of one of the program's jitted functions."""

    def __init__(self, name: bytes, function: object) -> None:
        code = function.__code__ if type(function) is FunctionType else None
        self.name, self.parameters = name, code.co_varnames[: code.co_argcount] if code else ()
        self.key = name, id(code)  # the same if the program jits it anew for each call
        self.calls = 0
        self.carries_state = False  # its results come back to it as arguments
        self.given: dict[int | str, list[Seen]] = {}  # in its last call, by position or keyword
        self.results: list[Seen] = []


class _Rounds:
    """A step is one round of the program's loop: it is over when a call comes again from the same
    place. From then on the call that came last in a round is known, and ends it."""

    def __init__(self) -> None:
        self.open: set[object] = set()
        self.latest: object = None
        self.closing: object = None
        self.trains = False  # then only the functions that carry state count

    def begin(self, call: object) -> None:
        if call in self.open:
            self.open.clear()
            self.closing = self.latest
            in_c.step()
        self.open.add(call)
        self.latest = call

    def end(self, call: object) -> None:
        if call == self.closing:
            self.open.clear()
            in_c.step()


_rounds = _Rounds()


def _arrays(tree: object) -> list[Seen]:
    leaves = sys.modules["jax._src.tree_util"].tree_leaves(tree)
    kind = sys.modules["jaxlib._jax"].ArrayImpl
    unique = {id(leaf): leaf for leaf in leaves if type(leaf) is kind}.values()
    return [(weakref.ref(it), (it.shape, it.dtype), it.nbytes) for it in unique]


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]


def _look_for_donations(function: _Function, carried: list[int | str]) -> None:
    """An argument could have been donated if the program has dropped it for results of its form."""
    room: dict[Form, int] = {}
    for _, form, _ in function.results:
        room[form] = room.get(form, 0) + 1
    keys, total = [], 0
    for key in carried:
        arrays, before = function.given.get(key, ()), total
        if any(array() is not None for array, _, _ in arrays):
            continue
        for _, form, size in arrays:
            room[form] = room.get(form, 0) - 1
            total += size if room[form] >= 0 else 0
        keys += [key] if total > before else []
    if not keys:
        return
    names = dict(enumerate(function.parameters)) | {key: key for key in keys if type(key) is str}
    words = [f"`{names[key]}`" if key in names else f"argument {key}" for key in keys]
    if all(type(key) is int for key in keys):
        option = f"donate_argnums={tuple(keys)}"
    else:
        option = f"donate_argnames={tuple(names[key] for key in keys if key in names)}"
    in_c.could_donate(function.name, _listed(words), option, total)


def _inspect(function: _Function, values: list[object], keywords: tuple[str, ...]) -> None:
    keys: list[int | str] = [*range(len(values) - len(keywords)), *keywords]
    given = {key: _arrays(values[at]) for at, key in enumerate(keys)}
    results = {id(array()) for array, _, _ in function.results}
    carried = [key for key in keys if any(id(array()) in results for array, _, _ in given[key])]
    if carried:
        function.carries_state = _rounds.trains = True
        _look_for_donations(function, carried)
    function.given = given


def _before(
    function: _Function, stack: int, values: list[object], keywords: tuple[str, ...] | None
) -> tuple[_Function, object]:
    function.calls += 1
    if function.calls == 1:
        in_c.work_began()
    if function.calls <= INSPECTED_CALLS:
        _inspect(function, values, keywords or ())
    call = None
    if function.carries_state or not _rounds.trains:
        _rounds.begin(call := (function.key, stack))
    return function, call


def _after(state: tuple[_Function, object], result: object) -> None:
    function, call = state
    if call:
        _rounds.end(call)
    else:
        in_c.batch()
    if function.calls < INSPECTED_CALLS:
        function.results = _arrays(result)
        for arrays in function.given.values():
            arrays[:] = [each for each in arrays if each[0]() is None or not each[0]().is_deleted()]
    elif function.given:
        function.results, function.given = [], {}


def _bare(name: str) -> bytes:
    if name.startswith("jit(") and name.endswith(")"):
        name = name[len("jit(") : -1]
    return name.encode(errors="replace")


def _making(name: str, function: object, *_: object, **__: object) -> object:
    """`function` is None for one that was compiled ahead of time."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return _bare(name), None if package in OPERATOR_PACKAGES else _Function(_bare(name), function)


def _made(entry: tuple[bytes, _Function | None], jitted: object) -> None:
    global _tasks_are_tried
    if jitted is None:
        return
    if not in_c.watch_calls(jitted):
        in_c.warn(f"Jitted functions are not named: jaxlib {_version} does not call as expected.")
        return
    forget = weakref.ref(jitted, functools.partial(_functions.pop, id(jitted)))
    _functions[id(jitted)] = (*entry, forget)
    if not _tasks_are_tried:
        _tasks_are_tried = True
        in_c.attached(_version)
        if not KNOWN_POOLS[0] <= _numbers()[:2] <= KNOWN_POOLS[1] or not in_c.watch_tasks():
            in_c.warn(
                "What XLA's threads allocate goes to the line that waited, and to no function: "
                f"memspy cannot follow the thread pools of this jaxlib {_version}."
            )


def _watch_functions(module: ModuleType) -> None:
    if "pjit" in vars(module):
        vars(module)["pjit"] = stand_in(module.pjit, _making, _made)
    else:
        in_c.warn(f"Jitted functions are not named: jaxlib {_version} has no `pjit`.")


def _begin_stage(timer: Any) -> None:  # noqa: ANN401
    if stage := STAGES.get(timer.event):
        in_c.begin_stage(_bare(timer.fun_name), stage, id(timer))


def _end_stage(timer: object, *_: object) -> None:
    in_c.end_stage(id(timer))


def _watch_compiler(dispatch: ModuleType) -> None:
    """JAX times each stage of a compilation with this class."""
    timer: Any = vars(dispatch).get("LogElapsedTimeContextManager")
    events = {value for value in vars(dispatch).values() if type(value) is str}
    if {"event", "fun_name"} <= set(getattr(timer, "__slots__", ())) and events >= set(STAGES):
        timer.__enter__ = stand_in(timer.__enter__, _begin_stage, None)
        timer.__exit__ = stand_in(timer.__exit__, _end_stage, None)
    else:
        in_c.warn("Compilations are not counted: this JAX does not time them as memspy expects.")


def _numbers() -> tuple[int, ...]:
    return tuple(int(part) for part in _version.split(".")[:3] if part.isdigit())


def _start(version: ModuleType) -> None:
    global _version
    _version = str(vars(version).get("__version__"))
    if _numbers() < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        in_c.warn(f"Jitted functions are not named: jaxlib {_version} is older than {oldest}.")
        return
    after_import("jaxlib._jax", _watch_functions)
    after_import("jax._src.dispatch", _watch_compiler)


def attach(jaxlib: ModuleType) -> None:
    if in_c.start(_functions, _before, _after):
        after_import("jaxlib.version", _start)
