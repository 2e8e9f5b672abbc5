"""Jitted functions, steps and advice in real JAX programs."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import MIB, captured, memspy, pick, run, space, timing, watch

CASES = Path(__file__).parent / "programs/jax_cases.py"


@pytest.fixture
def python():
    return os.environ["JAX_PYTHON"]


def cases(python, *names):
    """What each case printed, and its process."""
    printed = memspy("run", "-o", "out", "--", python, CASES, *names).stdout
    processes = {each["pid"]: each for each in captured("out")}
    return [(each, processes[each["pid"]]) for each in map(json.loads, printed.splitlines())]


def line_of(comment):
    lines = CASES.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def advice(process):
    return {each["id"]: each["text"] for each in process["advice"]}


def test_queued_work_goes_to_the_function_and_line_that_called_it(python):
    ((printed, process),) = cases(python, "queued")
    assert not process["warnings"]
    paths = {each["id"]: each["path"] for each in space(process)["ops"]}
    held = {
        (each["line"], *paths[site["op"]]): site["live_bytes"]
        for each in space(process)["lines"]
        for site in each["sites"]
        if site["live_bytes"] >= 4 * MIB and each["line"] >= line_of("first")
    }
    calls = ["first slow", "second repeat", "third fold", "fourth repeat", "fifth <lambda>"]
    keys = [(line_of(line), name) for line, name in map(str.split, calls)]
    assert held == dict(zip(keys, printed["bytes"], strict=True))


def test_training_has_steps_and_is_told_what_to_donate(python):
    plain, donating, keeping, two = cases(python, "train", "donating", "keeping", "two_functions")
    for printed, process in plain, donating, keeping, two:
        assert process["steps"] == printed["steps"]
    said = advice(plain[1])["donate"]
    assert "`update`" in said and "`params` and `count`" in said and "donate_argnums=(0, 1)" in said
    assert f"{plain[0]['bytes'] / MIB:.1f} MiB" in said
    assert "donate" not in advice(donating[1]) and "donate" not in advice(keeping[1])
    assert "recompilation" not in advice(keeping[1])
    (leak,) = keeping[1]["leaks"]
    assert leak["path"] == ["update"]
    assert leak["bytes_per_step"] == pytest.approx(keeping[0]["bytes"], rel=0.02)


def test_a_step_with_no_more_than_a_third_copy_is_no_outlier(python):
    (_, late), (_, large) = cases(python, "third_copy", "large_step")
    assert "donate" in advice(late) and "outlier_step" not in advice(late)
    assert "outlier_step" in advice(large)


def test_a_function_that_compiles_for_each_shape(python):
    (printed, process), (few, bucketed) = cases(python, "shapes", "buckets")
    assert timing(process, "score", "compile")["calls"] == printed["compilations"] == 24
    assert re.match(
        f"`score` was compiled 24 times in 24 calls.*jax_cases.py:{line_of('recompiled')}",
        advice(process)["recompilation"],
    )
    assert not {"growth", "backlog"} & set(advice(process))
    assert [leak["kind"] for leak in process["leaks"]] == ["recompilation"]
    assert timing(bucketed, "score", "compile")["calls"] == few["compilations"] == 3
    assert not {"recompilation", "growth"} & set(advice(bucketed))


def test_the_program_notices_nothing(python):
    ((printed, _),) = cases(python, "unseen")
    alone = json.loads(run([python, CASES, "unseen"]).stdout)
    assert pick(printed, "seen", "live") == pick(alone, "seen", "live")


def test_it_stands_back_from_an_old_jaxlib(python):
    Path("jaxlib").mkdir()
    Path("jaxlib/__init__.py").write_text("from .version import __version__")
    Path("jaxlib/version.py").write_text("__version__ = '0.4.30'")
    process = watch([python, "-c", "import jaxlib"])
    assert process["warning_ids"] == ["jax_unseen"] and "0.4.30" in process["warnings"][0]
