"""The Python package: tags and queries."""

import re
import sys
import textwrap
from pathlib import Path

import pytest

from harness import LIBRARY, MIB, ROOT, memspy, read_report, run, space, timing, watch

PACKAGE = {"PYTHONPATH": ROOT / "src/python"}
PRELUDE = "import asyncio, threading, memspy\nMIB = 1 << 20\n"


def python(source):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(source)]


def mebibytes(source):
    process = watch(python(source), **PACKAGE)
    assert process["warnings"] == []
    rows = [row for row in space(process)["ops"] if row["path"] and row["total_bytes"] >= MIB]
    return {" > ".join(row["path"]): row["total_bytes"] // MIB for row in rows}


def test_blocks_and_decorators_nest_and_end_at_an_exception():
    source = """
        @memspy.op("inner \\u00e9\\0")
        def fail():
            bytearray(2 * MIB)
            raise KeyError
        with memspy.op("outer"):
            try:
                fail()
            except KeyError:
                bytearray(3 * MIB)
    """
    assert mebibytes(source) == {"outer > inner \u00e9\\0": 2, "outer": 3}


def test_generators_and_coroutines_are_tagged_only_while_they_run():
    source = """
        @memspy.op("generator")
        def items():
            got = yield bytearray(MIB)
            yield bytearray(got * MIB)
        @memspy.op("task")
        async def task(size):
            await asyncio.sleep(0)
            return len(bytearray(size * MIB))
        async def main():
            assert await asyncio.gather(task(2), task(3)) == [2 * MIB, 3 * MIB]
        source = items()
        next(source)
        bytearray(20 * MIB)
        source.send(6)
        asyncio.run(main())
    """
    assert mebibytes(source) == {"generator": 7, "task": 5}


def test_a_tag_follows_its_task_across_await():
    source = """
        shared = memspy.op("shared")
        async def request(name, size):
            for _ in range(3):
                with memspy.op(name):
                    await asyncio.sleep(0)
                    bytearray(size * MIB)
                    with shared:
                        await asyncio.sleep(0.001 * size)
                        bytearray(MIB)
                await asyncio.sleep(0)
                bytearray(MIB)
        @memspy.op("decorated")
        async def decorated():
            with memspy.op("inner"):
                await asyncio.sleep(0)
                bytearray(7 * MIB)
            await asyncio.sleep(0)
            bytearray(8 * MIB)
        async def cancelled():
            with memspy.op("cancelled"):
                await asyncio.sleep(60)
        async def main():
            doomed = asyncio.create_task(cancelled())
            requests = [request(*each) for each in [("a", 2), ("b", 3)] * 5]
            await asyncio.gather(*requests, decorated())
            doomed.cancel()
            with memspy.op("parent"):
                await asyncio.gather(request("child", 4))
        with memspy.op("server"):
            asyncio.run(main())
        assert memspy.op_query("server > a").calls == 15
        assert memspy.op_query("server > b > shared").min_ns >= 2_000_000
        with memspy.op("after"):
            bytearray(MIB)
    """
    assert mebibytes(source) == {
        "server": 30,
        "server > a": 30,
        "server > a > shared": 15,
        "server > b": 45,
        "server > b > shared": 15,
        "server > decorated": 8,
        "server > decorated > inner": 7,
        "server > parent": 3,
        "server > parent > child": 12,
        "server > parent > child > shared": 3,
        "after": 1,
    }


def test_the_queries(tmp_path):
    source = """
        import pathlib
        bytearray(50 * MIB)
        memspy.reset()
        for _ in range(2):
            with memspy.op("a"), memspy.op("b"):
                kept = bytearray(8 * MIB)
            memspy.step()
        b = memspy.op_query("a > b")
        assert (b.live_bytes // MIB, b.peak_bytes // MIB, b.calls) == (8, 16, 2), b
        assert 0 < b.min_ns <= b.mean_ns <= b.max_ns
        first, second = memspy.top(2)
        assert (first.path, second.mean_ns) == ("a > b", None)
        for i in range(40):
            with memspy.op(str(i)):
                bytearray(1000)
        assert len(memspy.top(10**12, by="allocated")) > 40
        heap = memspy.snapshot()
        assert 16 * MIB < heap.peak_bytes < 50 * MIB and 0 <= heap.overall <= 1
        assert memspy.op_query("c") is memspy.snapshot("cuda:9") is None
        assert memspy.top(space="cuda:9") == memspy.top(0) == []
        memspy.report(pathlib.Path("now.json"))
        try:
            memspy.report("now.json/below")
        except NotADirectoryError as error:
            print(error.filename)
    """
    assert run(python(source), LD_PRELOAD=LIBRARY, **PACKAGE).stdout == "now.json/below\n"
    assert timing(read_report(tmp_path / "now.json"), "a")["calls"] == 2


def test_unwatched_it_does_nothing():
    source = """
        with memspy.op("a"):
            memspy.step(), memspy.reset(), memspy.startup(True), memspy.report("none.json")
        assert memspy.op("a")(len) is len
        print(memspy.is_active(), memspy.snapshot(), memspy.op_query("a"), memspy.top())
    """
    result = run(python(source), **PACKAGE)
    assert (result.stdout, result.stderr) == ("False None None []\n", "")
    assert not Path("none.json").exists()


def test_a_decorator_without_a_name_says_so():
    result = run(python("memspy.op(len)"), status=1, **PACKAGE)
    assert 'as in memspy.op("load")' in result.stderr


def test_the_table_sets_start_up_apart():
    source = """
        memspy.startup(True)
        with memspy.op("weights"):
            weights = bytearray(60 * MIB)
        memspy.startup(False)
        with memspy.op("forward"):
            bytearray(9 * MIB)
    """
    text = memspy("run", "--full", "--", *python(source), **PACKAGE).stderr
    assert re.search(r"\n  \(start-up\) +60\.0 MiB.*\n  forward +9\.0 MiB", text)
    assert re.search(r"\n  Within start-up.*\n  weights +60\.0 MiB", text)


def test_kernel_figures_that_were_not_measured_are_none():
    source = """if True:
        import ctypes, memspy
        ctypes.CDLL(None).memspy_kernel_record(b"gemm", (ctypes.c_double * 4)(0.5, -1, 0.75, 3))
        print(tuple(memspy.kernel_query("gemm")), memspy.kernel_query("other"))
    """
    result = memspy("run", "--", sys.executable, "-c", source, **PACKAGE)
    assert result.stdout == "(0.5, None, 0.75, 3.0) None\n"


def test_what_is_decorated_behaves_as_it_does_unwatched_and_is_tagged():
    command = [sys.executable, ROOT / "tests/e2e/programs/decorated.py"]
    result = run(command, LD_PRELOAD=LIBRARY, MEMSPY_REPORT="report.json")
    assert result.stdout == run(command, **PACKAGE).stdout
    process = read_report("report.json")
    assert process["warnings"] == []
    tagged = {
        row["path"][0] for row in space(process)["ops"] if row["path"] and row["total_bytes"] >= MIB
    }
    assert tagged == {
        *("cached", "function", "class", "static", "classmethod", "property", "cached method"),
        *("method", "partial"),
    }


def test_an_object_that_cannot_be_tagged_comes_back_as_it_is_with_a_warning():
    source = """
        class Pipeline:
            def __call__(self): ...
        pipeline = Pipeline()
        assert memspy.op("clean")(pipeline) is pipeline
    """
    (warning,) = watch(python(source))["warnings"]
    assert warning.startswith('The tag "clean" was not applied: memspy.op cannot tag this Pipeline')


@pytest.mark.parametrize("decorator", ["", "@memspy.op('outer')"])
def test_a_chain_of_tasks_hands_on_no_more_than_its_first_link(decorator):
    source = f"""
        {decorator}
        async def poll(left, done):
            with memspy.op("poll"):
                await asyncio.sleep(0)
                if left:
                    asyncio.create_task(poll(left - 1, done))
                else:
                    done.set_result(sum(type(each).__name__ == "Tag" for each in gc.get_objects()))
        async def main():
            done = asyncio.Future()
            asyncio.create_task(poll(300, done))
            print(await done)
        import gc
        asyncio.run(main())
    """
    assert memspy("run", "--", *python(source)).stdout == "2\n"  # its own, and the one before
