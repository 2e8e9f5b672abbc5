"""The verdict on leaks. tests/unit/test_leaks.c tries the judge on many more shapes."""

import shutil
import sys
from pathlib import Path

import pytest

from harness import KIB, MIB, ROOT, build, captured, memspy, pick, run_watched, watch

SOURCE = Path(__file__).parent / "programs/leaks.c"


def line_of(name, text=None):
    lines = (text or SOURCE.read_text()).splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"LEAK {name}"))


def gate(status, budget="0", *more):
    return " ".join(
        memspy("check", "--max-growth", budget, *more, "out", status=status).stdout.split()
    )


def record(scenario, status=0):
    run_watched([build(SOURCE), scenario], status=status, MEMSPY_CAPTURE="out", MEMSPY_REPORT="off")
    (process,) = captured("out")
    return process


def record_python(text):
    Path("main.py").write_text(text)
    memspy("run", "-o", "out", "--", sys.executable, "main.py")
    return captured("out")


def advice(process):
    return [each["text"] for each in process["advice"] if each["id"] == "growth"]


@pytest.mark.parametrize(
    ("scenario", "where", "path", "rate", "steps"),
    [
        ("tagged_by_request", "heap", ["request"], 64 * KIB, 2000),
        ("temporary_outlives_the_mark", "heap", [], 4 * MIB, 12),
        ("small_leak_under_noise", "heap", ["log"], 8 * KIB, 40),
        ("threads_leak", "heap", ["work"], 32 * KIB, 20),
        ("mappings", "mmap", [], MIB + 8 * KIB, 30),
        ("shared_memory", "shared", [], 3 * MIB, 30),
    ],
)
def test_a_leak_by_steps_is_one_item(scenario, where, path, rate, steps):
    process = record(scenario)
    (leak,) = process["leaks"]
    assert pick(leak, "space", "path", "after_last_step") == (where, path, False)
    assert leak["bytes_per_step"] == pytest.approx(rate, rel=0.001)
    assert leak["grown_bytes"] == pytest.approx(rate * steps, rel=0.001)
    assert sum(each["bytes_per_step"] for each in process["growth"]) == leak["bytes_per_step"]
    assert len(advice(process)) == 1
    gate(1)
    gate(1, str(rate * 9 // 10), "--space", where)
    gate(0, str(rate * 11 // 10))


@pytest.mark.parametrize(
    ("scenario", "where", "line", "grown"),
    [
        ("late_start", "heap", "late", 20 * MIB),
        ("beside_a_saw", "heap", "beside", 100 * 128 * KIB),
        ("through_a_helper", "heap", "helper", 100 * 128 * KIB),
        ("growing_buffer", "heap", "buffer", 100 * MIB),
        ("buffer_of_two_lines", "heap", "moving", 100 * MIB),
        ("small_blocks_after_loading", "heap", "small", 100 * 40 * 10_000),
        ("beside_a_busy_cache", "heap", "sampled", 400 * 50 * KIB),
        ("waiting_threads", "rss", "thread", 100 * 520 * KIB),
        ("written_files", "rss", "file", 100 * MIB),
        ("never_unlinked", "shared", "segment", 50 * 256 * KIB),
        ("never_removed", "shared", "system", 50 * 256 * KIB),
    ],
)
def test_a_leak_has_its_line_and_its_size(scenario, where, line, grown):
    (leak,) = record(scenario)["leaks"]
    assert pick(leak, "space", "line") == (where, line_of(line))
    assert leak["grown_bytes"] == pytest.approx(grown, rel=0.05)
    assert f"leaks.c:{line_of(line)}" in gate(1)


@pytest.mark.parametrize("scenario", ["waiting_threads", "ended_threads"])
def test_threads_that_are_never_joined_are_counted(scenario):
    (said,) = record(scenario)["advice"]
    assert said["id"] == "unjoined_threads"
    assert f"leaks.c:{line_of('thread')} leaks" in said["text"] and " 100 threads" in said["text"]


@pytest.mark.parametrize("scenario", ["queue_of_small_blocks", "queue_of_large_blocks"])
def test_a_backlog_is_counted_and_is_no_leak(scenario):
    (said,) = (each["text"] for each in record(scenario)["advice"] if each["id"] == "backlog")
    count = said.partition(f" blocks from leaks.c:{line_of('queue')},")[0].split()[-1]
    assert int(count.replace(",", "")) == pytest.approx(3000, rel=0.05)
    assert "another thread" in said
    gate(0)


@pytest.mark.parametrize(
    ("scenario", "expected"), [("built_for_a_child", []), ("built_beside_a_child", [50 * MIB])]
)
def test_waiting_for_a_new_child_is_work(scenario, expected):
    run_watched([build(SOURCE), scenario], MEMSPY_CAPTURE="out", MEMSPY_REPORT="off")
    (parent,) = (each for each in captured("out") if not each["forked"])
    assert [leak["grown_bytes"] for leak in parent["leaks"]] == pytest.approx(expected, rel=0.05)


def test_a_block_that_is_kept_after_the_last_step_counts():
    loop = "for _ in range(12):\n    memspy.step()\n    kept.append(bytes(4 << 20))\n"
    (process,) = record_python(f"import memspy\nkept = []\n{loop}")
    assert process["leaks"][0]["grown_bytes"] == pytest.approx(48 * MIB, rel=0.01)


def test_a_leak_in_many_short_steps_has_its_keeper():
    loop = "for _ in range(30_000):\n    kept.append(bytes(600))\n    memspy.step()\n"
    (process,) = record_python(f"import memspy\nkept = []\n{loop}")
    (leak,) = process["leaks"]
    assert leak["kept_by"] == "__main__.kept[*]"
    assert leak["grown_bytes"] == pytest.approx(30_000 * sys.getsizeof(bytes(600)), rel=0.05)


def test_a_small_leak_is_found_after_larger_imports():
    imports = "import asyncio, http.server, logging.handlers, pydoc, time, unittest.mock"
    loop = "for _ in range(150):\n    kept.append(bytes(20_000))\n    time.sleep(0.01)\n"
    (process,) = record_python(f"{imports}\nkept = []\n{loop}")
    (leak,) = process["leaks"]
    assert leak["grown_bytes"] == pytest.approx(150 * 20_000, rel=0.15)


def test_memory_from_raw_system_calls_is_judged_by_rss():
    (leak,) = record("own_system_calls")["leaks"]
    assert pick(leak, "space", "line") == ("rss", None)
    assert leak["grown_bytes"] == pytest.approx(50 * MIB, rel=0.05)
    gate(1)


def test_growth_below_a_hundredth_of_rss_is_a_note_and_fails_the_gate():
    process = record("slight")
    assert advice(process) == []
    assert [each["id"] for each in process["notes"]].count("growth") == 1
    gate(1)


def test_each_cause_has_its_line():
    leaks = record("two_causes")["leaks"]
    assert [pick(leak, "file", "line", "bytes_per_step") for leak in leaks] == [
        (str(SOURCE), line_of("larger"), 3 * MIB),
        (str(SOURCE), line_of("smaller"), MIB),
    ]
    text = gate(1, "3.5M")
    assert "grows by 4.0 MiB each step" in text and f"leaks.c:{line_of('smaller')} 1.0 MiB" in text


def test_slight_leaks_of_small_blocks_have_their_lines():
    leaks = record("slight_leaks")["leaks"]
    found = sorted(pick(leak, "path", "line", "bytes_per_step") for leak in leaks)
    assert found == [([op], line_of("slight") + i, 8000) for i, op in enumerate("abcdefgh")]


def test_a_temporary_on_another_line_is_not_blamed():
    (leak,) = record("temporary_outlives_the_mark")["leaks"]
    assert leak["line"] == line_of("step")


def test_a_leak_after_the_last_step():
    process = record("after_the_last_step")
    (leak,) = process["leaks"]
    assert pick(leak, "path", "after_last_step", "bytes_per_step") == (["eval"], True, None)
    assert leak["grown_bytes"] == pytest.approx(100 * MIB, rel=0.02)
    assert "after the last step" in advice(process)[0]
    gate(1)
    gate(1, "0", "--op", "eval")
    gate(0, "0", "--op", "train")
    assert "no budget has that unit" in gate(2, "1G/step")


@pytest.mark.parametrize(
    ("scenario", "status"), [("ramp_and_teardown", 0), ("ramp_and_kill", -9), ("ramp_and_idle", 0)]
)
def test_a_ramp_without_steps(scenario, status):
    (leak,) = record(scenario, status)["leaks"]
    assert pick(leak, "line", "bytes_per_step") == (line_of("ramp"), None)
    assert leak["grown_bytes"] == pytest.approx(50 * MIB, rel=0.05)
    assert 0 < leak["bytes_per_second"] <= 51 * MIB
    gate(1)


def test_the_exit_report_needs_no_capture():
    (leak,) = watch([build(SOURCE), "tagged_by_request"])["leaks"]
    assert pick(leak, "path", "bytes_per_step") == (["request"], 64 * KIB)


@pytest.mark.parametrize(
    "scenario",
    [
        "one_op_takes_over",
        "one_op_takes_over_under_noise",
        "flushed_buffer",
        "joined_threads",
        "read_files",
        "unlinked_segments",
        "threads_pass_blocks_on",
        "load_and_wait",
        "cache_fills",
        "load_and_work",
    ],
)
def test_a_healthy_program_passes(scenario):
    assert pick(record(scenario), "leaks", "growth", "growth_doubt") == ([], [], None)
    assert "no steady growth" in gate(0)


@pytest.mark.parametrize(
    ("scenario", "reason"), [("last_steps", "Run more steps"), ("brief_ramp", "from loading")]
)
def test_the_gate_says_where_it_cannot_tell(scenario, reason):
    assert record(scenario)["leaks"] == []
    text = gate(2)
    assert reason in text and "no steady growth" not in text


def test_a_saved_report_gets_the_same_verdict():
    record("two_causes")
    memspy("report", "--json", "-o", "saved.json", "out")
    results = [memspy("check", "--max-growth", "0", run, status=1) for run in ("out", "saved.json")]
    assert results[0].stdout == results[1].stdout


def test_a_capture_of_the_first_release_is_judged_like_any_other():
    (capture,) = (ROOT / "tests/fixtures").glob("example-17119-*")
    (process,) = captured(capture)
    assert [each["bytes_per_step"] for each in process["growth"]] == [16 * KIB]
    (leak,) = process["leaks"]
    assert pick(leak, "path", "grown_bytes") == (["keeper"], 12 * 16 * KIB)
    assert advice(process)[0].startswith("keeper leaks 16.0 KiB a step, 192.0 KiB so far.")
    memspy("check", "--max-growth", "15K", capture, status=1)
    memspy("check", "--max-growth", "16K", capture, status=0)


TEN_STEPS = "import ctypes\nfor _ in range(10): ctypes.CDLL(None).memspy_step()\n"
SMALL_OBJECTS = """
import time
cache = {}
for batch in range(40):
    for i in range(batch * 5000, (batch + 1) * 5000):
        cache[i] = "x" * 400 + str(i)  # LEAK objects
    time.sleep(0.02)
"""


def test_small_python_objects_count():
    (process,) = record_python(SMALL_OBJECTS)
    (leak,) = process["leaks"]
    assert (Path(leak["file"]).name, leak["line"]) == ("main.py", line_of("objects", SMALL_OBJECTS))
    # A string takes 464 bytes, a key 32, and its place in the dict up to 60.
    assert leak["grown_bytes"] == pytest.approx(200_000 * 520, rel=0.2)


def test_work_that_is_done_by_an_import_is_judged():
    Path("job.py").write_text(SMALL_OBJECTS.replace("0.02", "0.03"))
    (process,) = record_python("import job")
    assert [Path(leak["file"]).name for leak in process["leaks"]] == ["job.py"]


@pytest.mark.parametrize(("before", "folder"), [("", "own"), (TEN_STEPS, "site-packages")])
def test_slow_imports_are_no_leak(before, folder):
    packages = Path(folder).resolve()
    packages.mkdir()
    for i in range(60):
        text = "import time\ntable = bytes(1 << 20)\ntime.sleep(0.02)\n"
        (packages / f"part{i}.py").write_text(text)
    (packages / "big.py").write_text("".join(f"import part{i}\n" for i in range(60)))
    (process,) = record_python(f"{before}import sys\nsys.path.append('{packages}')\nimport big\n")
    assert process["leaks"] == []
    gate(0)


def test_a_buffer_that_fills_lazily_is_no_leak():
    (process,) = record_python(
        "import mmap, time\n"
        "buffer = mmap.mmap(-1, 128 << 20, flags=mmap.MAP_PRIVATE)\n"
        "for _ in range(60):\n"
        "    buffer.write(b'x' * (1 << 20))\n"
        "    time.sleep(0.02)\n"
    )
    assert process["leaks"] == []
    (note,) = (each["text"] for each in process["notes"] if each["id"] == "filling")
    assert "main.py:2" in note and "it will take 128.0 MiB when it is full" in note
    gate(0)


def test_a_compiler_that_the_program_starts_is_not_judged():
    compiler = shutil.copy(build(SOURCE), "cc1plus")
    processes = record_python(f"import subprocess\nsubprocess.run(['./{compiler}', 'tool'])\n")
    assert [process["leaks"] or advice(process) for process in processes] == [[], []]
    gate(0)


def test_a_worker_that_the_program_starts_is_judged():
    record_python(f"import subprocess\nsubprocess.run(['{build(SOURCE)}', 'tool'])\n")
    assert f"leaks.c:{line_of('ramp')}" in gate(1)


def test_one_result_of_a_few_large_blocks_is_no_leak():
    (process,) = record_python(
        "import time\n"
        "def column(): time.sleep(0.25); return bytes(50 << 20)\n"
        "table = [column() for _ in range(6)]\n"
    )
    assert process["leaks"] == []
