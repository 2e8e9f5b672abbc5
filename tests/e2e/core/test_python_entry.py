"""How the library's Python code gets into an interpreter, and that the program cannot tell."""

import sys
from pathlib import Path

import pytest

from harness import CLI, LIBRARY, ROOT, build_library, memspy, run

LOOK_AROUND = """
import os, sys
print(os.environ.get("PYTHONPATH"), sys.path)
print(getattr(sys.modules.get("sitecustomize"), "__file__", None))
print(sorted(name for name in sys.modules if name != "_memspy"))
"""
IS_ACTIVE = ["-c", "import memspy; print(memspy.is_active())"]


@pytest.mark.parametrize(
    "line",
    ["true", "export PYTHONPATH=$PYTHONPATH:lib", "export PYTHONPATH=${PYTHONPATH:-lib}"],
)
def test_a_launch_script_gets_the_python_that_it_does_alone(line):
    Path("lib").mkdir()
    Path("lib/sitecustomize.py").write_text("print('mine')")
    command = ["sh", "-c", f'{line}; "$@"', "sh", sys.executable, "-c", LOOK_AROUND]
    assert memspy("run", "--", *command).stdout == run(command).stdout


@pytest.mark.parametrize("flags", [[], ["-I"], ["-S"], ["-E", "-OO"]])
def test_the_library_alone_lends_the_package(flags):
    assert run([sys.executable, *flags, *IS_ACTIVE], LD_PRELOAD=LIBRARY).stdout == "True\n"


def test_it_is_lent_behind_another_malloc():
    Path("ahead.c").write_text("""
        #include <stddef.h>
        void *__libc_malloc(size_t);
        void *malloc(size_t bytes) { return __libc_malloc(bytes); }
    """)
    preload = f"{build_library(Path('ahead.c').resolve())}:{LIBRARY}"
    result = run([sys.executable, *IS_ACTIVE], LD_PRELOAD=preload)
    assert "The heap is not watched" in result.stderr
    assert result.stdout == "True\n"


def test_an_installed_package_of_another_release_gives_way():
    Path("memspy").mkdir()
    Path("memspy/__init__.py").write_text("from . import _library")
    Path("memspy/_library.py").write_text("raise AttributeError('undefined symbol')")
    assert memspy("run", "--", sys.executable, *IS_ACTIVE).stdout == "True\n"


@pytest.mark.parametrize("file", ["memspy.py", "memspy/__init__.py", "memspy/mine.py"])
def test_the_programs_own_module_of_that_name_is_kept(file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("print('mine')")
    name = "memspy.mine" if "mine" in file else "memspy"
    assert memspy("run", "--", sys.executable, "-c", f"import {name}").stdout == "mine\n"


def test_the_library_holds_every_file_of_the_package():
    source = "import _memspy, sys; print(*(bool(_memspy.source_of(f)) for f in sys.argv[1:]))"
    files = [f"memspy/{file.name}" for file in (ROOT / "src/python/memspy").glob("*.py")]
    assert set(run([CLI, "run", sys.executable, "-c", source, *files]).stdout.split()) == {"True"}


@pytest.mark.parametrize("name", ["torch", "pytest"])
def test_a_module_that_only_has_an_engines_name_is_left_alone(name):
    Path(f"{name}.py").write_text("print(type(__loader__).__name__, __spec__.loader is __loader__)")
    result = memspy("run", "--", sys.executable, "-c", f"import {name}")
    assert result.stdout == "SourceFileLoader True\n"


INTERRUPTED = """
import _memspy, ctypes, signal, threading

def as_memspys(source):
    return eval(compile("lambda *_: " + source, "<memspy>/test.py", "eval"))

class Hostile:
    def __getattr__(self, name):
        raise TimeoutError("not a handler's")

def forgets_itself(number, frame):
    signal.signal(number, signal.SIG_IGN)
    raise RuntimeError("a handler's")

def forgets_its_frame(number, frame):
    del number, frame
    raise AttributeError("a handler's")

set_async = ctypes.pythonapi.PyThreadState_SetAsyncExc
me, error = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(RuntimeError)
signal.signal(signal.SIGUSR1, forgets_itself)
signal.signal(signal.SIGUSR2, forgets_its_frame)
for source in [
    "{}[0]",
    "Hostile().member",
    "(lambda f: f(f))(lambda f: f(f))",
    "signal.raise_signal(signal.SIGUSR1)",
    "signal.raise_signal(signal.SIGUSR2)",
    "(set_async(me, error), [len('') for _ in range(9)])",
]:
    try:
        print(_memspy.around(lambda: None, lambda: "dropped", as_memspys(source))())
    except Exception as caught:
        print(type(caught).__name__)
"""


def test_only_exceptions_that_memspys_code_has_caused_are_dropped():
    printed = memspy("run", "--", sys.executable, "-c", INTERRUPTED).stdout.split()
    assert printed == ["dropped"] * 3 + ["RuntimeError", "AttributeError", "RuntimeError"]
