"""Who keeps a leak, and garbage in cycles. Each chain is read off programs/kept.py."""

import json
import sys
from pathlib import Path

import pytest

from harness import MIB, ROOT, captured, memspy, pick, run

KEPT = Path(__file__).parent / "programs/kept.py"


def record(python, case, status=0, **env):
    result = memspy("run", "-o", "out", "--", python, KEPT, case, status=status, **env)
    (process,) = captured("out")
    assert process["warnings"] == []
    return process, result


def only_leak(python, case, **options):
    (leak,) = record(python, case, **options)[0]["leaks"]
    return leak


def advice(process, name):
    return [each["text"] for each in process["advice"] if each["id"] == name]


def is_free_threaded(process):
    return any("free-threaded" in each for each in process["attached"])


@pytest.mark.parametrize(
    ("case", "chain"),
    [
        ("local", "local(): trainer.history[*]['out']"),
        ("module_global", "__main__.REGISTRY[*]"),
        ("slots", "slots(): holder.items[*]"),
        ("small_objects", "small_objects(): points[*][*]"),
        ("lru_cache", "__main__.load.<lru_cache>"),
        ("closure", "closure(): log.<closure>.seen[*]"),
        ("coroutine", "serve(): replies[*]"),
        ("behind_a_window", "behind_a_window(): deep['all'][*]"),
        ("without_steps", "without_steps(): pages[*]"),
        ("odd_names", r"odd_names(): shelf['it\'s \x1b[31m<b>\xff'][*]"),
    ],
)
def test_the_chain_to_the_leak(python, case, chain):
    leak = only_leak(python, case)
    assert (leak["keeper"], leak["kept_by"]) == ("variable", chain)


def test_a_frozendict_is_read_like_a_dict(python):
    if run([python, "-c", "frozendict"], status=None).status:
        pytest.skip("it came with 3.15")
    assert only_leak(python, "in_frozendicts")["kept_by"] == "in_frozendicts(): records[*]['body']"


def test_a_local_of_another_thread(python):
    assert only_leak(python, "on_a_thread")["kept_by"] == "local(): trainer.history[*]['out']"


def test_a_forked_child_is_searched_for_itself(python):
    memspy("run", "-o", "out", "--", python, KEPT, "forked")
    chains = [[leak["kept_by"] for leak in process["leaks"]] for process in captured("out")]
    assert chains == [["__main__.REGISTRY[*]"], ["local(): trainer.history[*]['out']"]]


def test_a_librarys_own_registry(python):
    chain = only_leak(python, "library_registry")["kept_by"]
    assert chain == "logging.Logger.manager.loggerDict[*].payload"


def test_a_librarys_name_is_preferred_to_a_long_way_from_a_local(python):
    chain = only_leak(python, "long_way")["kept_by"]
    assert chain == "logging.Logger.manager.loggerDict[*].payload"


@pytest.mark.parametrize("shape", ["wide", "deep"])
def test_a_keeper_is_found_beside_more_objects_than_there_is_room_for(shape):
    leak = only_leak(sys.executable, "beside_a_crowd", SHAPE=shape)
    assert leak["kept_by"] == "__main__.Shelf.items[*]['out']"


@pytest.mark.parametrize(
    "env", [{"PYTHONDEVMODE": "1"}, {"PYTHONMALLOC": "malloc_debug"}, {"PYTHONMALLOC": "malloc"}]
)
def test_buffers_are_found_under_pythons_other_allocators(python, env):
    if run([python, "-c", "pass"], status=None, **env).status:
        pytest.skip("a free-threaded build has only its own allocator")
    leaks = record(python, "buffers", **env)[0]["leaks"]
    assert {leak["kept_by"] for leak in leaks} == {"buffers(): kept[*]"}


@pytest.mark.parametrize("case", ["being_built", "behind_an_object"])
def test_pythons_own_memory_is_not_called_native(python, case):
    assert only_leak(python, case)["keeper"] != "native"


def test_the_answer_outlives_a_kill_and_a_saved_report(python):
    process, result = record(python, "killed", status=-9)
    assert "It is kept by killed(): kept[*]." in " ".join(result.stderr.split())
    Path("saved.json").write_text(json.dumps({"format": 1, "processes": [process]}))
    assert captured("saved.json")[0]["leaks"] == process["leaks"]


def test_a_native_keeper_is_called_so(python):
    process, _ = record(python, "native")
    (leak,) = process["leaks"]
    keeper = "unreached" if is_free_threaded(process) else "native"
    assert (leak["keeper"], leak["kept_by"]) == (keeper, None)
    assert "native" in advice(process, "growth")[0]


@pytest.mark.parametrize(
    ("function", "space"),
    [
        ("cuMemAlloc_v2", "cuda:0"),
        ("cuMemHostAlloc", "cuda:pinned"),
        ("cuMemAllocManaged", "cuda:managed"),
    ],
)
def test_a_drivers_blocks_are_not_called_native(driver, function, space):
    """A list keeps them, and the search cannot look them up. The heap's leak shows that it ran."""
    env = {"FUNCTION": function, "LD_LIBRARY_PATH": driver.parent}
    leaks = record(sys.executable, "from_driver", **env)[0]["leaks"]
    assert sorted(pick(leak, "space", "keeper", "kept_by") for leak in leaks) == [
        (space, None, None),
        ("heap", "variable", "from_driver(): pages[*]"),
    ]


def test_it_runs_none_of_the_programs_code_and_changes_no_lifetime(python):
    process, result = record(python, "spies")
    assert process["leaks"][0]["kept_by"] == "spies(): kept['blocks'][*]"
    assert result.stdout.startswith("True\nfreed\nafter del\n")
    assert result.stdout == run([python, KEPT, "spies"], PYTHONPATH=ROOT / "src/python").stdout


def test_it_can_be_switched_off(python):
    leak = only_leak(python, "local", MEMSPY_DISABLE="keepers")
    assert (leak["keeper"], leak["kept_by"]) == (None, None)


def test_garbage_in_cycles_is_counted_and_not_collected(python):
    process, result = record(python, "cycles", MEMSPY_BUDGET="unlimited")
    assert result.stdout.split() == ["60", "True"]
    if is_free_threaded(process):
        pytest.skip("a free-threaded build has no list of its objects")
    (said,) = advice(process, "cycle_garbage")
    line = KEPT.read_text().partition("# GARBAGE")[0].count("\n") + 1
    assert float(said.split(" MiB")[0]) * MIB == pytest.approx(60 * 2 * MIB, rel=0.04)
    assert f"kept.py:{line} made most" in said
    assert "Table.rows -> Rows.table" in said or "Rows.table -> Table.rows" in said


def test_cycles_that_are_in_use_are_no_garbage(python):
    process, _ = record(python, "live_cycles", MEMSPY_BUDGET="unlimited")
    garbage = [said.split(" of ")[0] for said in advice(process, "cycle_garbage")]
    assert garbage == ([] if is_free_threaded(process) else ["80.0 MiB"])
