"""Writes a wrapper for a function, so that as little as possible tells the two apart.

A wrapper has the function's own parameters and globals, and a code object to itself, since
torch.compile limits how often one may be compiled. It hands each argument over without keeping it,
so the function can still free one.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import CellType, CodeType, FunctionType

# warnings and logging skip a frame whose file name has these two words, as they do an import's.
_FILE = "<memspy>/wrapper, unlisted like importlib._bootstrap"

_PLAIN = """\
    def wrapper({parameters}):
        if _memspy_is_traced():
            return _memspy_function({lent})
        with _memspy_block():
            return _memspy_function({given})
"""
_GENERATOR = """\
    def wrapper({parameters}):
        if _memspy_is_traced():
            result = yield from _memspy_function({lent})
            # Under PyTorch 2.3, `yield from` wrongly gives the iterator that it has used up.
            return result if (yield from ()) is None else None
        return (yield from _memspy_drive(_memspy_function({given})))
"""
_COROUTINE = """\
    async def wrapper({parameters}):
        return await _memspy_drive(_memspy_function({given}))
"""
_OUTER = "def outer(_memspy_function, _memspy_is_traced, _memspy_block, _memspy_drive):\n"


def _spell(code: CodeType) -> tuple[str, str, str]:
    """The parameters; the arguments that pass them on; and those that also let go of them."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    by_keyword = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = [next(names)] if code.co_flags & inspect.CO_VARARGS else []
    others = [next(names)] if code.co_flags & inspect.CO_VARKEYWORDS else []

    parameters = list(positional)
    if code.co_posonlyargcount:
        parameters.insert(code.co_posonlyargcount, "/")
    if rest or by_keyword:
        parameters += ["*" + "".join(rest), *by_keyword]
    parameters += [f"**{name}" for name in others]

    passed = [("", name) for name in positional] + [("*", name) for name in rest]
    passed += [(f"{name}=", name) for name in by_keyword] + [("**", name) for name in others]
    lent = [f"{prefix}{name}" for prefix, name in passed]
    given = [f"{prefix}({name}, {name} := None)[0]" for prefix, name in passed]
    return ", ".join(parameters), ", ".join(lent), ", ".join(given)


@functools.lru_cache(maxsize=256)
def _compile(source: str) -> CodeType:
    code: CodeType = compile(_OUTER + source, _FILE, "exec", dont_inherit=True)
    for _ in "outer", "wrapper":
        code = next(each for each in code.co_consts if isinstance(each, CodeType))
    return code


def wrap(
    function: FunctionType,
    is_traced: Callable[[], bool],
    block: Callable[[], object],
    drive: Callable[[object], object],
) -> FunctionType:
    """A call runs inside `with block()`. A generator or a coroutine runs through `drive`."""
    flags = function.__code__.co_flags
    template = _PLAIN
    if flags & inspect.CO_GENERATOR:
        template = _GENERATOR
    elif flags & inspect.CO_COROUTINE:
        template = _COROUTINE
    parameters, lent, given = _spell(function.__code__)
    code = _compile(template.format(parameters=parameters, lent=lent, given=given))
    code = code.replace(
        co_name=function.__code__.co_name,
        co_flags=code.co_flags | flags & inspect.CO_ITERABLE_COROUTINE,
    )
    values = {"function": function, "is_traced": is_traced, "block": block, "drive": drive}
    cells = tuple(CellType(values[name.removeprefix("_memspy_")]) for name in code.co_freevars)
    wrapper = FunctionType(code, function.__globals__, None, function.__defaults__, cells)
    wrapper.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(wrapper, function)
    return wrapper
