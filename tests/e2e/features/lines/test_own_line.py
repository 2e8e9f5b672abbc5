"""The line that is shown is the one that the user would change."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from scripted import flowed, table

from harness import MIB, build, build_library, memspy, run, space

SOURCE = Path(__file__).parent / "programs/wrapped.cpp"
EXPECTED = {
    number: int(found[1])
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"// holds (\d+)$", text))
}


def program(*flags):
    return build(SOURCE, build_library(SOURCE, "-DLIBRARY", "-g0"), *flags)


def large_lines(*options):
    (process,) = json.loads(memspy("report", "--json", *options, "out").stdout)["processes"]
    return [at for at in space(process)["lines"] if at["at_peak_bytes"] > MIB]


def by_number(lines):
    return {at["line"]: at["at_peak_bytes"] // MIB for at in lines}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_wrappers_and_a_prebuilt_library_give_way_to_their_callers(level):
    memspy("run", "-o", "out", "--", program(level))
    assert by_number(large_lines()) == EXPECTED


def test_a_library_whose_source_is_elsewhere_is_prebuilt_too():
    library = build_library(SOURCE, "-DLIBRARY", f"-fdebug-prefix-map={SOURCE.parent}=/nowhere")
    memspy("run", "-o", "out", "--", build(SOURCE, library))
    assert by_number(large_lines()) == EXPECTED
    assert "engine_open" in [at["function"] for at in large_lines("--own", "wrapped")]


def test_a_stripped_program_gets_offsets_and_then_its_symbols():
    Path("symbols").mkdir()
    shutil.copy(program(), "symbols/copy")
    run(["objcopy", "--only-keep-debug", program(), "only.dbg"])
    run(["strip", "-o", "stripped", program()])
    assert "--symbols FILE" in flowed(memspy("run", "-o", "out", "--", "./stripped").stderr)
    sizes = [at["at_peak_bytes"] // MIB for at in large_lines() if at["offset"]]
    assert {3, 4, 5, 6} <= set(sizes)
    for path in ("symbols", "symbols/copy", "only.dbg"):
        assert by_number(large_lines("--symbols", path)) == EXPECTED
    assert "is none" in memspy("report", "--symbols", SOURCE, "out", status=2).stderr


def test_the_lines_beneath_one_that_holds_everything_come_with_their_package():
    package = Path("site-packages/trainer")
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "def logits(): return b'x' * (48 << 20)\n"
        "def labels(): return b'y' * (16 << 20)\n"
        "def step(): return logits(), labels()\n"
        "def epoch(): return step()\n"
        "def train(): return epoch()\n"
    )
    Path("main.py").write_text("import trainer\nkept = trainer.train()\n")
    text = memspy(
        "run", "--", sys.executable, "main.py", PYTHONPATH=package.parent.resolve()
    ).stderr
    assert [[row[0], row[1], row[3]] for row in table(text, "Beneath main.py:2")[:2]] == [
        ["logits", "48.0 MiB", "trainer: trainer/__init__.py:1"],
        ["labels", "16.0 MiB", "trainer: trainer/__init__.py:2"],
    ]


def test_a_worker_that_runs_only_a_package_gets_the_line_that_started_it():
    package = Path("site-packages/loader")
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "def read(mib): return b'x' * (mib << 20)\n"
        "def load(job, mib):\n"
        "    with ThreadPoolExecutor(1) as pool: return pool.submit(job, mib).result()\n"
    )
    Path("main.py").write_text(
        "import loader\n"
        "def mine(mib): return loader.read(mib)\n"
        "first = loader.load(loader.read, 32)\n"
        "second = loader.load(loader.read, 16)\n"
        "third = loader.load(mine, 8)\n"
    )
    memspy("run", "-o", "out", "--", sys.executable, "main.py", PYTHONPATH=package.parent.resolve())
    assert [
        (Path(at["file"]).name, at["line"], at["at_peak_bytes"] // MIB, at["inferred"])
        for at in large_lines()[:3]
    ] == [("main.py", 3, 32, True), ("main.py", 4, 16, True), ("main.py", 2, 8, False)]


def test_workers_that_start_each_other_keep_that_line():
    package = Path("site-packages/beat")
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "import threading\n"
        "kept, done = [], threading.Event()\n"
        "def again():\n"
        "    kept.append(b'x' * (1 << 20))\n"
        "    threading.Timer(0, again).start() if len(kept) < 100 else done.set()\n"
        "def start(): threading.Timer(0, again).start(); done.wait()\n"
    )
    Path("main.py").write_text("import beat\nbeat.start()\n")
    memspy("run", "-o", "out", "--", sys.executable, "main.py", PYTHONPATH=package.parent.resolve())
    line = large_lines()[0]
    assert (Path(line["file"]).name, line["line"]) == ("main.py", 2)
    assert line["at_peak_bytes"] // MIB == 100
