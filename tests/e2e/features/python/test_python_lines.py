"""Python's stacks and objects. Expected lines come from sys._getframe, or from a mark in the
source, and expected bytes from the sizes that were asked for."""

import collections
import json
import math
import os
import sys
import textwrap
from pathlib import Path

import pytest

from harness import (
    KIB,
    MIB,
    ROOT,
    build,
    build_library,
    captured,
    memspy,
    run,
    run_watched,
    space,
    watch,
)

PROGRAMS = Path(__file__).parent / "programs"
WINDOW_BYTES = 128 * KIB
PRELUDE = """\
import ctypes, os, sys, threading
malloc, MIB = ctypes.CDLL(None).malloc, 1 << 20
"""


def script(source, name="main.py", prelude=PRELUDE):
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(prelude + textwrap.dedent(source))
    return path


def python_lines(of):
    return [line for line in of["lines"] if (line["file"] or "").endswith(".py")]


def mark(path, word):
    """The file and the line that ends with this comment."""
    texts = path.read_text().split("\n")
    (number,) = [i for i, text in enumerate(texts, 1) if text.endswith(f"# {word}")]
    return str(path), number


def line_at(process, place, name="heap"):
    (line,) = [at for at in space(process, name)["lines"] if (at["file"], at["line"]) == place]
    return line


def stacks(process):
    """The heap's exact bytes by stack."""
    taken = collections.Counter()
    for line in space(process)["lines"]:
        for site in line["sites"]:
            frames = [process["frames"][index] for index in site["frames"]]
            stack = tuple((at["file"], at["line"], at["function"]) for at in frames)
            if not site["estimated"]:
                taken[stack] += site["total_bytes"]
    return taken


def exact_bytes(process, place):
    return sum(size for stack, size in stacks(process).items() if stack[0][:2] == place)


def unsampled_bytes(line):
    """Any line that makes small blocks may get a sample as well."""
    return sum(site["total_bytes"] for site in line["sites"] if not site["estimated"])


def ask(python, expression):
    return json.loads(
        run([python, "-c", f"import json, sys, sysconfig; print(json.dumps({expression}))"]).stdout
    )


@pytest.fixture
def native():
    return build_library(PROGRAMS / "native.c", "-fopenmp")


def test_stacks_are_those_of_getframe(python):
    result = run_watched([python, PROGRAMS / "random_calls.py", 1], MEMSPY_CAPTURE="out")
    expected = {tuple(map(tuple, stack)): size for stack, size in json.loads(result.stdout)}
    (process,) = captured("out")
    found = {stack: size for stack, size in stacks(process).items() if stack[0][2] == "leaf"}
    assert len(expected) > 600
    assert found == expected
    assert process["warnings"] == []


@pytest.mark.parametrize("flags", [[], ["-I", "-S"], ["-X", "dev"]], ids=" ".join)
def test_the_first_line_of_a_script_is_named(python, flags):
    main = script("block = bytearray(50 << 20)  # here", prelude="")
    process = watch([python, *flags, main])
    name = "python" if "free-threaded" in process["attached"][0] else "heap"
    line = line_at(process, mark(main, "here"), name)
    assert line["at_peak_bytes"] == pytest.approx(50 * MIB, abs=2 * WINDOW_BYTES)
    assert (line["source"], line["estimated"]) == (main.read_text(), False)


@pytest.mark.parametrize("allocator", ["default", "debug"])
def test_small_objects_are_estimated(python, allocator):
    main = script("""
        import json
        kept, text = [None] * 200_000, "x" * 150
        for i in range(200_000):
            kept[i] = text + "y"  # kept
            garbage = text + "zz"  # freed
        grown = [bytearray(8) for _ in range(20_000)]
        for each in grown:
            each += bytes(200)  # grown
        del grown, each
        json.dump(sys.getsizeof(kept[0]), open("size", "w"))
    """)
    process = watch([python, main], PYTHONMALLOC=allocator)
    size = 200_000 * math.ceil(int(Path("size").read_text()) / 16) * 16
    tolerance = 4 * math.sqrt(size * WINDOW_BYTES)
    kept, freed, grown = (
        line_at(process, mark(main, word), "python") for word in ("kept", "freed", "grown")
    )
    assert kept["estimated"]
    assert kept["live_bytes"] == pytest.approx(size, abs=tolerance)
    assert freed["total_bytes"] == pytest.approx(size, abs=tolerance)
    assert freed["live_bytes"] <= WINDOW_BYTES
    assert grown["live_bytes"] <= WINDOW_BYTES < grown["at_peak_bytes"]
    assert (space(process, "python")["kind"], space(process, "python")["inside"]) == (
        "sampled",
        "mmap",
    )
    assert sum(line["total_bytes"] for line in python_lines(space(process, "mmap"))) < 64 * KIB
    assert process["warnings"] == []


@pytest.mark.parametrize("owner", ["1", "int"])
def test_names_that_are_only_looked_up_do_not_pile_up(python, owner):
    """Python's cache of lookups keeps at most 4,096 of them, which is under 0.3 MiB."""
    main = script(f"""
        for i in range(1_000_000):
            getattr({owner}, f"name{{i % 5}}", None)  # names
    """)
    assert line_at(watch([python, main]), mark(main, "names"), "python")["live_bytes"] < MIB


def test_names_that_are_looked_up_and_kept_count(python):
    main = script("""
        kept = [None] * 300_000
        for i in range(len(kept)):
            kept[i] = "a name that is kept %07d" % i  # names
            getattr(1, kept[i], None)
        open("size", "w").write(str(sys.getsizeof(kept[0])))
    """)
    process = watch([python, main])
    size = 300_000 * math.ceil(int(Path("size").read_text()) / 16) * 16
    assert line_at(process, mark(main, "names"), "python")["live_bytes"] == pytest.approx(
        size, abs=4 * math.sqrt(size * WINDOW_BYTES)
    )


def test_objects_from_malloc_are_not_counted_twice():
    process = watch([sys.executable, "-c", "x = list(range(99999))"], PYTHONMALLOC="malloc")
    assert "python" not in [each["name"] for each in process["spaces"]]


def test_tracemalloc_sees_what_it_would_have_seen(python):
    main = script("""
        import tracemalloc
        tracemalloc.start()
        kept = [bytes(100) for _ in range(20_000)]
        sizes = [trace.size for trace in tracemalloc.take_snapshot().traces]
        print(sizes.count(sys.getsizeof(kept[0])) >= 20_000)
        tracemalloc.stop()
    """)
    assert run_watched([python, main]).stdout == "True\n"
    early = run_watched([python, "-X", "tracemalloc", main])
    assert early.stdout == "True\n"
    assert "tracemalloc was running" in early.stderr


def test_an_import_is_charged_to_the_users_line(python):
    script("from . import inner", "site-packages/heavy/__init__.py")
    script("malloc(3 * MIB)\nmalloc(4 * MIB)", "site-packages/heavy/inner.py")
    mine = script("import heavy  # imports\nmalloc(2 * MIB)  # own", "mine.py")
    main = script("import mine  # outer")
    process = watch([python, main], PYTHONPATH=Path("site-packages").resolve())
    imports, own = (line_at(process, mark(mine, word)) for word in ("imports", "own"))
    assert (imports["import"], own["import"]) == (True, False)
    callers = ((*mark(mine, "imports"), "<module>"), (*mark(main, "outer"), "<module>"))
    assert stacks(process)[callers] == pytest.approx(7 * MIB, abs=256 * KIB)
    assert exact_bytes(process, mark(mine, "own")) == 2 * MIB


def test_the_users_frame_is_found_under_deep_recursion(python):
    script("def down(n):\n  return down(n - 1) if n else malloc(MIB)", "site-packages/deep.py")
    main = script("""
        import deep
        def work():
            deep.down(10_000)  # first
            deep.down(10_000)  # second
            deep.down(300)  # third
        sys.setrecursionlimit(20_000)
        threading.stack_size(256 * MIB)
        threading.Thread(target=work).start()
    """)
    process = watch([python, main], PYTHONPATH=Path("site-packages").resolve())
    for word in ("first", "second", "third"):
        site = line_at(process, mark(main, word))["sites"][0]
        assert (site["total_bytes"], site["truncated"]) == (MIB, True)


def test_the_standard_library_is_not_the_users(python):
    main = script("""
        import contextlib
        with contextlib.ExitStack() as stack:  # here
            stack.callback(malloc, MIB)
    """)
    (line,) = [at for at in space(watch([python, main]))["lines"] if unsampled_bytes(at) == MIB]
    assert (line["file"], line["stack"][0]["function"]) in [
        (str(main), "__exit__"),
        (str(main), "_exit_wrapper"),
    ]


def test_greenlets(python):
    if ask(python, "sysconfig.get_config_var('LDVERSION')") in ("3.13t", "3.15"):
        pytest.skip("greenlet has no build for it")
    main = script("""
        import greenlet
        def work(depth):
            if depth:
                return max(map(work, [depth - 1]))
            for _ in range(20):
                malloc(MIB)  # inside
                greenlet.getcurrent().parent.switch()
        three = [greenlet.greenlet(work) for _ in range(3)]
        for _ in range(20):
            for each in three:
                each.switch(100)
            malloc(MIB)  # outside
    """)
    process = watch([python, main])
    assert exact_bytes(process, mark(main, "inside")) == 60 * MIB
    assert exact_bytes(process, mark(main, "outside")) == 20 * MIB


def test_a_forked_child_keeps_its_parents_lines(python):
    main = script("""
        malloc(3 * MIB)  # parent
        kept = [str(i) for i in range(100_000)]  # objects
        if os.fork() == 0:
            malloc(5 * MIB)  # child
            sys.exit()
        os.wait()
    """)
    run_watched([python, main], MEMSPY_CAPTURE="out")
    parent, child = sorted(captured("out"), key=lambda process: process["forked"])
    assert exact_bytes(parent, mark(main, "child")) == 0
    assert exact_bytes(child, mark(main, "child")) == 5 * MIB
    assert line_at(child, mark(main, "parent"))["live_bytes"] == 3 * MIB
    held = [line_at(at, mark(main, "objects"), "python")["live_bytes"] for at in (parent, child)]
    assert held[0] == held[1] > 3 * MIB


def test_other_threads_take_the_line_that_waits_for_them(python, native):
    main = script("""
        native = ctypes.CDLL(sys.argv[1])
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        import time
        threading.Thread(target=lambda: time.sleep(999), daemon=True).start()
        for task in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
            for _ in range(2):  # the first sleep may be for the GIL
                while open(f"/proc/self/task/{task}/stat").read().rpartition(") ")[2][0] != "S":
                    time.sleep(0.01)
                time.sleep(0.05)
        native.in_openmp(MIB)  # openmp
        native.in_a_pool(3 * MIB)  # pool
    """)
    process = watch([python, main, native])
    openmp, pool = (line_at(process, mark(main, word))["sites"] for word in ("openmp", "pool"))
    for sites, total_bytes, is_inferred in (openmp, 4 * MIB, False), (pool, 3 * MIB, True):
        large = [site for site in sites if site["total_bytes"] >= MIB]
        assert sum(site["total_bytes"] for site in large) == total_bytes
        assert {site["inferred"] for site in large} == {is_inferred}


def test_nothing_is_inferred_from_running_code_or_two_waiting_threads(python, native):
    main = script("""
        native = ctypes.CDLL(sys.argv[1])
        names = "asked", "done", "waiting"
        asked, done, waiting = (ctypes.c_int.in_dll(native, name) for name in names)
        native.in_the_background(5 * MIB)
        asked.value = 1
        while not done.value:
            pass
        threading.Thread(target=native.wait_for_ever, daemon=True).start()
        while not waiting.value:
            pass
        native.in_a_pool(7 * MIB)
    """)
    heap = space(watch([python, main, native]))
    # Both blocks are too large to be sampled, and an estimate may exceed the small blocks' sum.
    sites = [site for line in python_lines(heap) for site in line["sites"] if not site["estimated"]]
    assert heap["live_bytes"] - sum(site["final_bytes"] for site in sites) >= 12 * MIB


@pytest.mark.parametrize(
    "ending", ["", "import atexit; atexit._run_exitfuncs()"], ids=["plain", "early"]
)
def test_threads_that_allocate_while_python_ends(python, native, ending):
    main = script(f"""
        native = ctypes.CDLL(sys.argv[1])
        native.churn_in_the_background()
        for _ in range(2):
            threading.Thread(target=native.churn_for_ever, daemon=True).start()
        {ending}
        malloc(MIB)  # last
    """)
    for _ in range(3):
        sites = line_at(watch([python, main, native]), mark(main, "last"))["sites"]
        assert MIB in [site["total_bytes"] for site in sites]


def test_an_embedded_interpreter_that_starts_twice(python):
    home, folder, name = ask(
        python,
        "[sys.prefix, sysconfig.get_config_var('LIBDIR'), sysconfig.get_config_var('LDVERSION')]",
    )
    if name == "3.15" and not Path(f"{folder}/libpython{name}.so.1.0").exists():
        pytest.skip("conda-forge's build has no shared library")
    source = "block = bytearray(20 << 20)  # block\nkept = [str(i) for i in range(99999)]  # kept"
    scripts = [script(source, f"{word}.py", prelude="") for word in ("first", "second")]
    command = [build(PROGRAMS / "embed.c"), f"{folder}/libpython{name}.so.1.0", *scripts]
    process = watch(command, PYTHONHOME=home)
    for each in scripts:
        block = line_at(process, mark(each, "block"), "python" if "t" in name else "heap")
        assert block["total_bytes"] == pytest.approx(20 * MIB, abs=2 * WINDOW_BYTES)
        # The comprehension is a function of its own before 3.12, so the line may have two rows.
        lines = space(process, "python")["lines"]
        kept = [at for at in lines if (at["file"], at["line"]) == mark(each, "kept")]
        assert sum(at["total_bytes"] for at in kept) > 3 * MIB


def test_odd_names_stay_text(python):
    main = script(r"""
        class Text(str):
            pass
        def work():
            malloc(MIB)
        for name in "/caf\udce9.py", "/\ud800\x1b[31m.py", Text("/sub.py"), "/" + "é" * 5000:
            work.__code__ = work.__code__.replace(co_filename=name, co_name="a\0b")
            work()
    """)
    run_watched([python, main], MEMSPY_CAPTURE="out")
    names = {stack[0][0] for stack in stacks(*captured("out")) if stack[0][2] == "a?b"}
    assert names == {
        r"/caf\xe9.py",
        "/\\xed\\xa0\\x80\x1b[31m.py",
        "/sub.py",
        "/" + "é" * 508 + "...",
    }
    assert "\x1b" not in memspy("report", "out").stdout


def test_source_is_shown_only_if_it_is_what_ran():
    source = "def work():\n  malloc(MIB)  # here\n"
    files = {name: script(source, f"{name}.py") for name in ("same", "early", "late", "gone")}
    places = {name: mark(path, "here") for name, path in files.items()}
    script("""
        import same, early, late, gone
        open("early.py", "w").write("changed\\n" * 9)
        for each in same, early, late, gone:
            each.work()
        open("late.py", "w").write("changed\\n" * 9)
        os.remove("gone.py")
    """)
    process = watch([sys.executable, "./main.py"])
    sources = {name: line_at(process, place)["source"] for name, place in places.items()}
    assert sources == {"same": "malloc(MIB)  # here", "early": None, "late": None, "gone": None}


def test_very_many_code_objects_leave_room_for_the_users_lines():
    main = script("""
        libc = ctypes.CDLL(None)
        libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
        code = compile("libc.free(libc.malloc(65536))", "", "exec")
        for i in range(20_000):
            exec(code.replace(co_filename=f"<made {i}>"))  # made
        def later():
            malloc(MIB)  # later
        later()
    """)
    process = watch([sys.executable, main])
    assert line_at(process, mark(main, "made"))["total_bytes"] >= 20_000 * 65536
    assert exact_bytes(process, mark(main, "later")) == MIB
    assert process["warning_ids"] == ["python_stacks_full"]


def test_switched_off():
    main = script("malloc(MIB)\nkept = bytes(9 * MIB)")
    process = watch([sys.executable, main], MEMSPY_DISABLE="python")
    assert (process["attached"], process["warnings"], python_lines(space(process))) == ([], [], [])
    assert space(process)["before_teardown_bytes"] > 10 * MIB


@pytest.mark.parametrize(
    ("claim", "warning"),
    [
        ("3.99.0 (x)", "python_version"),
        *(
            (f"3.{minor}.0 (x)", "python_check_failed")
            for minor in range(9, 16)
            if minor != sys.version_info.minor
        ),
    ],
)
def test_an_interpreter_that_is_not_as_expected_runs_without_lines(claim, warning):
    """A copy of the interpreter gets another version into the text of Py_GetVersion."""
    image = Path(sys.executable).read_bytes()
    pattern = b"%.80s (%.80s) %.80s\0"
    assert image.count(pattern) == 1
    copy = Path("python")
    copy.write_bytes(image.replace(pattern, claim.encode().ljust(len(pattern), b"\0")))
    copy.chmod(0o700)
    process = watch([copy.resolve(), script("malloc(MIB)")], PYTHONHOME=sys.prefix)
    assert (process["warning_ids"], process["attached"]) == ([warning], [])
    assert space(process)["before_teardown_bytes"] > MIB


@pytest.mark.skipif("PYTHONS" not in os.environ, reason="needs every supported version")
def test_the_layouts_are_those_of_the_headers():
    table = run([ROOT / "scripts/python-layouts", *os.environ["PYTHONS"].split()]).stdout
    assert table == (ROOT / "src/engines/cpython/api/layouts.c").read_text()


def test_pythons_own_statistics_still_print(python):
    for arguments, env in [
        (["import sys; sys._debugmallocstats()"], {}),
        (["pass"], {"PYTHONMALLOCSTATS": 1}),
    ]:
        watched, plain = (each([python, "-c", *arguments], **env) for each in (run_watched, run))
        assert ("block threshold" in watched.stderr) == ("block threshold" in plain.stderr)


def test_estimates_are_checked_only_when_asked_for():
    for name, count in ("base", 100_000), ("out", 200_000):
        run_watched([sys.executable, "-c", f"x = list(range({count}))"], MEMSPY_CAPTURE=name)
    assert "python " not in memspy("check", "--baseline", "base", "out", status=1).stdout.replace(
        sys.executable, ""
    )
    memspy("check", "--baseline", "base", "--space", "python", "out", status=1)
