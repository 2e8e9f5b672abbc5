"""The MEMSPY_ variables."""

import socket
from pathlib import Path

import pytest

from harness import KIB, MIB, captured, read_report, run, run_watched, space, watch


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("text", "share"),
    [("", 0.01), ("5%", 0.05), ("0.25 %", 0.0025), (".5%", 0.005), ("0", 0), ("Unlimited", 1)],
)
def test_the_budget_is_a_share(figures, text, share):
    process = watch([figures, "peak"], MEMSPY_BUDGET=text)
    budget = process["budget"]
    assert (budget["share"], process["warnings"]) == (share, [])
    assert budget["spent_ns"] == sum(chore["spent_ns"] for chore in budget["chores"])


@pytest.mark.parametrize("text", ["5", "0.05", "101%", "-1%", "%", "1,5%", "9" * 30 + "%", "off"])
def test_a_budget_that_is_no_percentage_is_refused(figures, text):
    process = watch([figures, "peak"], MEMSPY_BUDGET=text)
    assert (process["budget"]["share"], process["warning_ids"]) == (0.01, ["bad_variable"])


def test_report_off(figures):
    assert run_watched([figures, "peak"], MEMSPY_REPORT="off").stderr == ""
    assert files() == []


def test_a_path_not_ending_in_json_gets_text(figures):
    assert run_watched([figures, "peak"], MEMSPY_REPORT="mem.txt").stderr == ""
    assert Path("mem.txt").read_text().startswith("memspy: ")


def test_placeholders(figures):
    pid = run_watched([figures, "peak"], MEMSPY_REPORT="%h-%r-%p.json", RANK=3).pid
    assert files() == [f"{socket.gethostname()}-3-{pid}.json"]


def test_ranks_add_their_rank(figures):
    run_watched([figures, "peak"], MEMSPY_REPORT="mem.json", RANK=3)
    assert files() == ["mem.rank3.json"]
    assert read_report("mem.rank3.json")["rank"] == 3


def test_relative_paths_are_fixed_at_start_up(processes):
    Path("elsewhere").mkdir()
    run_watched([processes, "moves"], MEMSPY_REPORT="mem.json", MEMSPY_CAPTURE="new/folder")
    assert files() == ["elsewhere", "mem.json", "new"]
    assert len(captured("new/folder")) == 1


@pytest.mark.parametrize(("top", "shown"), [({}, 10), ({"MEMSPY_TOP": 3}, 3)])
def test_top_limits_the_rows(figures, top, shown):
    table = run_watched([figures, "many_ops"], **top).stderr.partition(f"{15 - shown} more")
    assert table[1]
    assert table[0].count("op_") == shown


def test_sizes_are_read_as_people_type_them(figures):
    heap = space(watch([figures, "peak"], MEMSPY_SIZE_CLASSES="64K, 100,128 KiB,3mb,1.5g,2GB"))
    limits = [row["limit_bytes"] for row in heap["size_classes"]]
    assert limits == [100, 64 * KIB, 128 * KIB, 3 * MIB, 1536 * MIB, 2048 * MIB, None]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MEMSPY_TOP", "many"),
        ("MEMSPY_TOP", "-1"),
        ("MEMSPY_SIZE_CLASSES", "64,huge"),
        ("MEMSPY_PEAK_SLACK", "64 parsecs"),
        ("MEMSPY_PEAK_SLACK", "99999999999999999999G"),
        ("MEMSPY_STACKS", "perhaps"),
        ("MEMSPY_DISABLE", "cuda,gravity"),
        ("MEMSPY_REPROT", "mem.json"),
    ],
)
def test_a_bad_variable_gets_one_warning_and_the_default(figures, name, value):
    process = watch([figures, "peak"], **{name: value})
    (warning,) = process["warnings"]
    assert name in warning
    assert space(process)["size_classes"] == space(watch([figures, "peak"]))["size_classes"]


@pytest.mark.parametrize("name", ["MEMSPY_PEAK_SLACK", "MEMSPY_STACKS", "MEMSPY_SIZE_CLASSES"])
def test_a_comma_in_a_size_is_refused_with_the_reason(figures, name):
    (warning,) = watch([figures, "peak"], **{name: "1,024"})["warnings"]
    assert "a comma is ambiguous" in warning


def test_the_environment_gains_two_variables():
    def names(result):
        return {entry.partition("=")[0] for entry in result.stdout.split("\0")}

    added = names(run_watched(["env", "-0"])) - names(run(["env", "-0"]))
    assert added == {"LD_PRELOAD", "MEMSPY_ORIGIN", "NVTX_INJECTION64_PATH"}
