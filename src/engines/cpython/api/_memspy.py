"""Serves the Python code that libmemspy.so holds. The library runs this in each interpreter.

A script called _memspy_for_X is loaded once the program has imported X, and its `attach` is given
that module. The package `memspy` is lent to any environment.

This may run in the middle of an import, so it imports nothing, not even __future__.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, FrameType, ModuleType
    from typing import Any

# scripts.c has put these, and `sys`, into the globals.
around: "Callable[..., Any]" = globals()["around"]
at_exit: "Callable[[], None]" = globals()["at_exit"]
code_of: "Callable[[str], CodeType]" = globals()["code_of"]
source_of: "Callable[[str], bytes | None]" = globals()["source_of"]
stand_in: "Callable[..., Any]" = globals()["stand_in"]
table_of: "Callable[[str], dict[str, Any]]" = globals()["table_of"]

# Our package under a second name, for when `memspy` is the name of something of the program's.
PACKAGE_ALIAS = "_memspy_package"

_importlib: "Any" = sys.modules["_frozen_importlib"]
# The attached scripts. The package calls their `label_now` and `tag_calls`, where they have one.
engines: "list[ModuleType]" = []


def functions_of(engine: str) -> "ModuleType":
    """An engine's functions in C."""
    module = type(sys)(engine)
    vars(module).update(table_of(engine))
    return module


def _is_handler(frame: "FrameType", interrupted: "FrameType | None") -> bool:
    """A signal handler is given the frame that it interrupts. It may have deleted that argument, or
    have removed itself, so either sign will do."""
    for value in frame.f_locals.values():
        if any(each is interrupted for each in (value if type(value) is tuple else (value,))):
            return True
    signal = sys.modules.get("_signal")
    handlers = map(signal.getsignal, range(1, signal.NSIG)) if signal else ()
    return any(getattr(each, "__code__", None) is frame.f_code for each in handlers)


def is_ours(error: BaseException) -> bool:
    """Whether memspy's code caused an exception that passed through it, and so may drop it. One
    from a signal handler, or one that another thread has set, is the program's."""
    if not issubclass(type(error), Exception):
        return False
    trace, caller, raised_here = error.__traceback__, None, True
    while trace:
        frame = trace.tb_frame
        raised_here = frame.f_code.co_filename.startswith("<memspy>")
        if caller and not raised_here and _is_handler(frame, caller):
            return False
        trace, caller = trace.tb_next, frame
    # Our own faults are built-in errors with a message. Another thread can set only a bare class.
    is_fault = type(error).__module__ == "builtins" and bool(error.args)
    return not raised_here or is_fault or type(error) is MemoryError


class _Script:
    """The loader of a file that the library holds."""

    def __init__(self, path: str) -> None:
        self._path = path

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        exec(code_of(self._path), module.__dict__)

    def get_source(self, name: str) -> str:
        return (source_of(self._path) or b"").decode()


def _script_spec(name: str) -> "ModuleSpec | None":
    stem = name.replace(PACKAGE_ALIAS, "memspy").replace(".", "/")
    for path in f"{stem}.py", f"{stem}/__init__.py":
        if source_of(path):
            spec: ModuleSpec = _importlib.ModuleSpec(
                name, _Script(path), origin=f"<memspy>/{path}", is_package="__init__" in path
            )
            spec._set_fileattr = True  # type: ignore[attr-defined]
            return spec
    return None


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    @property
    def exec_module(self) -> object:
        """A function in C, so that no frame of this file's lies under the module's code."""
        return around(self._begin, self._loader.exec_module, self._end)

    def _begin(self, module: "ModuleType") -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._module = module

    def _end(self, succeeded: int) -> None:
        if succeeded:
            _awaited.pop(self._spec.name)(self._module)


def _attach(module: "ModuleType") -> None:
    script = __import__(f"_memspy_for_{module.__name__}")
    script.attach(module)
    engines.append(script)


_awaited: "dict[str, Callable[[ModuleType], None]]" = {}


def after_import(name: str, then: "Callable[[ModuleType], None]") -> None:
    if name in sys.modules:
        then(sys.modules[name])
    else:
        _awaited[name] = then


def _is_copy_of_package(spec: "ModuleSpec") -> bool:
    """An installed copy may be of another release, which would not match this library."""
    folders = spec.submodule_search_locations if spec.origin else None
    is_file = sys.modules["_frozen_importlib_external"]._path_isfile
    return any(is_file(f"{folder}/_library.py") for folder in folders or ())


class _Finder:
    """It stays in sys.meta_path to the end: another thread may be walking that list."""

    def _ask_others(self, name: str, *where: object) -> "ModuleSpec | None":
        finders: list[Any] = sys.meta_path
        for finder in finders[finders.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, *where)):
                return spec  # type: ignore[no-any-return]
        return None

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name in _awaited:
            spec = self._ask_others(name, path, target)
            if spec and hasattr(spec.loader, "exec_module"):
                spec.loader = _Loader(spec)  # type: ignore[assignment]
            return spec
        if name == "memspy":
            spec = self._ask_others(name, path, target)
            if spec and spec.origin and not _is_copy_of_package(spec):
                return spec
            # A plain folder of that name, such as one of captures, keeps any modules that it has.
            ours: Any = _script_spec(name)
            if spec and not spec.origin:
                ours.submodule_search_locations += spec.submodule_search_locations
            return ours  # type: ignore[no-any-return]
        if name.startswith("memspy."):
            is_lent = type(getattr(sys.modules.get("memspy"), "__loader__", None)) is _Script
            return _script_spec(name) if is_lent else None
        return _script_spec(name) if name.startswith("_memspy_") else None


def start(awaited: str) -> bytes:
    """Returns the standard library's folder."""
    # This takes none of the import system's locks, which the interrupted code may hold. The module
    # stays out of sys.modules, except in 3.9, where a second copy would replace it.
    atexit = sys.modules.get("atexit")
    if atexit is None:
        atexit = _importlib._builtin_from_name("atexit")
        if sys.version_info >= (3, 10):
            del sys.modules["atexit"]
    atexit.register(at_exit)
    sys.meta_path.insert(0, _Finder())
    for name in awaited.split():
        after_import(name, _attach)
    if b"MEMSPY_DRY_RUN" in sys.modules["posix"].environ:
        exec(code_of("_memspy_uploads.py"), {"after_import": after_import})
    path: str = getattr(sys.modules.get("encodings"), "__file__", None) or ""
    return path.rpartition("/encodings/")[0].encode("utf-8", "surrogateescape")
