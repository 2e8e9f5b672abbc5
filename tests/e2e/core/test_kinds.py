"""What tags and spaces are, and the views that go by it."""

import json
from pathlib import Path

import pytest
from scripted import record, table

from harness import MIB, ROOT, captured, memspy, op, space


def labels(run, by):
    return [row[0] for row in table(memspy("report", "--by", by, run).stdout, "Held at the peak")]


@pytest.mark.parametrize("saved", [False, True])
def test_a_namespace_does_not_make_a_tag_an_operator(saved):
    record("out", f"+app::serve/Net.fc/aten::linear={8 * MIB}", f"+decoder.0/MatMul={2 * MIB}")
    if saved:
        memspy("report", "-o", "saved.json", "out")
    run = "saved.json" if saved else "out"
    assert labels(run, "layer") == ["Net.fc", "decoder.0"]
    assert labels(run, "op") == ["aten::linear", "MatMul"]


@pytest.mark.parametrize("saved", [False, True])
def test_nothing_is_guessed_from_how_a_plain_tag_is_spelled(saved):
    names = ["http.get", "aten::cat", "autograd", "Optimizer.step#x"]
    record("out", "+" + "/".join(f"'{name}" for name in names) + "=100")
    if saved:
        memspy("report", "-o", "saved.json", "out")
    (process,) = captured("saved.json" if saved else "out")
    assert op(space(process), *names)["kinds"] == ["user"] * 4


def test_the_kinds_in_a_report_overrule_spelling():
    record("out", "+Net.fc/aten::linear/gemm=100")
    report = json.loads(memspy("report", "--json", "out").stdout)
    row = op(space(report["processes"][0]), "Net.fc", "aten::linear", "gemm")
    row["kinds"] = ["user", "layer", "operator"]
    Path("saved.json").write_text(json.dumps(report))
    assert labels("saved.json", "layer") == ["aten::linear"]
    assert labels("saved.json", "op") == ["gemm"]


def test_a_pool_is_a_pool_whatever_it_is_called():
    record("out", "@cuda:0/a=100")
    kinds = {each["name"]: (each["kind"], each["inside"]) for each in captured("out")[0]["spaces"]}
    assert kinds["heap"] == ("host", None)
    assert kinds["pool:cuda:0"] == ("pool", None)


@pytest.mark.parametrize("old", ["", "version-1.json"])
def test_the_spaces_of_format_1_get_their_kinds(old):
    processes = captured(ROOT / "tests/fixtures" / old)
    kinds = {(s["name"], s["kind"], s["inside"]) for each in processes for s in each["spaces"]}
    assert kinds >= {
        ("heap", "host", None),
        ("cuda:0", "device", None),
        ("torch:cuda:0", "device_pool", "cuda:0"),
    }


def test_the_source_of_a_space_overrules_its_name():
    record("out", f"+large={8 * MIB}")
    report = json.loads(memspy("report", "--json", "out").stdout)
    heap = space(report["processes"][0])
    assert heap["source"] == "malloc"
    heap["name"] = "shared"
    text = memspy("report", "--full", "-", stdin=json.dumps(report)).stdout
    assert "The heap peaked at 8.0 MiB" in text
    assert "Size class" in text  # which no space of mappings has


@pytest.mark.parametrize("old", ["model", "model.json"])
def test_spaces_that_were_saved_without_a_source_get_theirs(old):
    (process,) = captured(ROOT / "tests/fixtures-with-lines" / old)
    sources = {each["name"]: each["source"] for each in process["spaces"]}
    assert sources == {"heap": "malloc", "mmap": "mmap", "python": None}


def test_a_path_that_begins_with_a_helper_keeps_its_first_name():
    record("out", f"+aten::linear/gemm={8 * MIB}")
    report = json.loads(memspy("report", "--json", "out").stdout)
    op(space(report["processes"][0]), "aten::linear", "gemm")["kinds"] = ["helper", "helper"]
    Path("saved.json").write_text(json.dumps(report))
    assert "aten::linear" in memspy("report", "saved.json").stdout
    assert labels("saved.json", "op") == ["aten::linear"]
