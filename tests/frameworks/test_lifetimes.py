"""The log of lifetimes in PyTorch, against the arithmetic of each case and against turning knobs."""

from pathlib import Path
from typing import NamedTuple

import pytest

from harness import MIB, memspy, pick, space

SOURCE = (Path(__file__).parent / "programs/lifetime_cases.py").read_text().splitlines()
GROUPS = {
    "oldest": "stale stale:del teacher teacher:no_grad features features:clone odd",
    "newest": """stale stale:del uneven uneven:capped teacher teacher:no_grad critic
        backbone backbone:frozen wide wide:fused resumed resumed:del features features:clone
        validated validated:reduced deep deep:recompute deep:accumulate deep:autocast
        refused refused:first killed compiled_optimizer odd""",
}
BOTH = pytest.mark.parametrize("group", ["oldest", "newest"])


class Case(NamedTuple):
    process: dict
    space: dict
    captures: Path

    @property
    def savings(self):
        return {each["id"]: each["saves_bytes"] for each in self.process["advice"]}

    def blocks(self, **wanted):
        return [each for each in self.space["largest_blocks"] if wanted.items() <= each.items()]

    def report(self, *options, **expected):
        pid = self.process["pid"]
        text = memspy("report", "--pid", pid, *options, self.captures, **expected).stdout
        return " ".join(text.split())


@pytest.fixture
def case(forked_case):
    def case(name, group="newest"):
        printed, process = forked_case("lifetime_cases.py", group, GROUPS[group], name)
        assert process["warnings"] == []
        return Case(process, space(process), printed["captures"])

    return case


@BOTH
def test_the_logits_have_their_shape_and_their_line(case, group):
    found = case("stale", group)
    (logits,) = found.blocks(path=["Sequential.1", "aten::linear"], role="activations")
    assert pick(logits, "shape", "dtype", "count") == ([1024, 4000], "float32", 1)
    assert logits["bytes"] == 1024 * 4000 * 4
    assert "makes the logits" in SOURCE[logits["line"] - 1]
    (saved,) = found.blocks(kept_by="the autograd graph", bytes=logits["bytes"])
    assert pick(saved, "name", "freed_in") == ("aten::cross_entropy_loss", "backward")
    for options in (), ("--by", "tensor"):
        assert "[1024, 4000] float32" in found.report(*options)


def test_weights_gradients_and_state_have_their_names(case):
    found = {each["role"]: each for each in case("wide").blocks(shape=[1024, 1024])}
    assert pick(found["weights"], "name", "count") == ("Sequential.*.*.weight", 4)
    assert pick(found["gradients"], "name", "count") == ("Sequential.*.*.weight.grad", 4)
    assert pick(found["optimizer_state"], "kept_by", "count") == ("the optimizer", 8)


def test_one_long_batch_is_the_first_thing_said(case):
    found = case("uneven")
    peaks = found.space["step_peaks"]
    assert pick(peaks, "usual_input", "highest_input") == ([[2, 64]], [[2, 1024]])
    assert pick(peaks, "highest_step", "highest_bytes") == (9, found.space["peak_bytes"])
    capped = case("uneven:capped")
    assert peaks["usual_bytes"] == pytest.approx(capped.space["peak_bytes"], abs=MIB)
    assert "Advice Step 9 needs" in found.report()
    assert found.blocks(shape=[2048, 4000])  # long after the first steps
    assert "outlier_step" not in capped.savings | case("features").savings


def test_evaluation_is_a_phase_and_no_step(case):
    found = case("validated")
    assert found.space["peak_in"]["phase"] == "evaluation"
    assert found.process["steps"] == 6
    trained = case("validated:reduced").space["peak_bytes"]
    assert found.space["step_peaks"]["highest_bytes"] == pytest.approx(trained, abs=MIB)
    assert "evaluation" not in {each["phase"] for each in case("teacher:no_grad").space["phases"]}


def test_a_compiled_optimizer_ends_steps(case):
    assert case("compiled_optimizer").process["steps"] == 5


@pytest.mark.parametrize(
    ("name", "rows"), [("refused", 4096), ("refused:first", 4096), ("killed", 1024)]
)
def test_a_run_that_ends_badly_has_its_tensors(case, name, rows):
    assert case(name).space["largest_blocks"][0]["shape"] == [rows, 4000]


def test_a_module_that_no_model_owns_stays_under_its_caller(case):
    paths = [row["path"][:3] for row in case("deep").space["ops"]]
    assert ["Deep.blocks.3", "Wave", "aten::cos"] in paths


@BOTH
def test_tensors_that_cannot_be_asked_are_left_alone(case, group):
    assert case("odd", group).process["steps"] == 7
