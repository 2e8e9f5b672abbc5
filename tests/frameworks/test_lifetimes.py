"""The log of lifetimes in PyTorch, against arithmetic and against turning each knob."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import MIB, captured, memspy, pick, space

SOURCE = (Path(__file__).parent / "programs/lifetime_cases.py").read_text().splitlines()
GROUPS = {
    "oldest": "stale stale:del teacher teacher:no_grad features features:clone odd",
    "newest": """stale stale:del uneven uneven:capped teacher teacher:no_grad teacher:detach
        teacher:killed critic backbone backbone:frozen wide wide:fused resumed resumed:del prepared
        features features:clone validated validated:reduced deep deep:recompute deep:accumulate
        deep:eighths deep:autocast refused
        refused:chunked refused:first killed generated compiled_optimizer odd late_zero
        late_zero:early features:whole deep:compiled deep:compiled,recompute reference
        reference:no_grad compiled_optimizer:gone compiled_optimizer:gone,unfinished
        even even:runs even:each""",
    "cuda": "wide:cuda wide:cuda,fused deep:cuda deep:cuda,accumulate encoder encoder:autocast",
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
        found = space(process, "torch:cuda:0" if group == "cuda" else "heap")
        return Case(process, found, printed["captures"])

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


def test_an_array_has_its_shape_and_its_variable(each_python):
    """The local lasts for a few samples of small objects, which is too short for a clock."""
    code = """if True:
        import numpy
        table = numpy.ones((4096, 1024), "float32")
        parts = [numpy.ones((512, 512, 8), "int16") for _ in range(3)]
        def fill():
            scratch = numpy.ones((2048, 2048))
            return sum(len(str(each)) for each in range(5000)) + scratch[0, 0]
        fill()
    """
    Path("arrays.py").write_text(code)
    memspy("run", "-o", "out", "--", each_python, "arrays.py")
    (process,) = captured("out")
    largest = space(process)["largest_blocks"][:3]
    assert [pick(each, "shape", "dtype", "count", "kept_by") for each in largest] == [
        ([2048, 2048], "float64", 1, "scratch"),
        ([4096, 1024], "float32", 1, "table"),
        ([512, 512, 8], "int16", 3, "parts"),
    ]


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


@pytest.mark.parametrize("options", ["", ":gone", ":gone,unfinished"])
def test_a_compiled_optimizer_ends_steps(case, options):
    found = case(f"compiled_optimizer{options}")
    assert found.process["steps"] == 5
    assert found.savings == {}  # Dynamo's many small objects are not the user's to change


def test_the_line_is_the_users_and_not_that_of_generated_code(case):
    (made,) = case("generated").blocks(path=["aten::add"])
    assert "calls generated code" in SOURCE[made["line"] - 1]


@pytest.mark.parametrize(
    ("knob", "before", "after", "group"),
    [
        ("dead_tensor", "stale", "stale:del", "oldest"),
        ("dead_tensor", "stale", "stale:del", "newest"),
        ("dead_tensor", "resumed", "resumed:del", "newest"),
        ("stale_gradients", "late_zero", "late_zero:early", "newest"),
        ("outlier_step", "uneven", "uneven:capped", "newest"),
        ("no_grad", "teacher", "teacher:no_grad", "oldest"),
        ("no_grad", "teacher", "teacher:no_grad", "newest"),
        ("no_grad", "teacher:detach", "teacher:no_grad", "newest"),
        ("no_grad", "reference", "reference:no_grad", "newest"),
        ("freeze_weights", "backbone", "backbone:frozen", "newest"),
        ("fused_optimizer", "wide", "wide:fused", "newest"),
        ("fused_optimizer", "wide:cuda", "wide:cuda,fused", "cuda"),
        ("view_keeps_storage", "features", "features:clone", "oldest"),
        ("view_keeps_storage", "features", "features:clone", "newest"),
        ("evaluation_outputs", "validated", "validated:reduced", "newest"),
        ("checkpointing", "deep", "deep:recompute", "newest"),
        ("checkpointing", "deep:compiled", "deep:compiled,recompute", "newest"),
        ("checkpointing", "even", "even:runs", "newest"),
        ("accumulate", "deep", "deep:accumulate", "newest"),
        ("accumulate", "deep:cuda", "deep:cuda,accumulate", "cuda"),
        ("precision", "deep", "deep:autocast", "newest"),
        ("precision", "encoder", "encoder:autocast", "cuda"),
        ("chunked_loss", "refused", "refused:chunked", "newest"),
    ],
)
def test_turning_a_knob_saves_what_it_says(case, knob, before, after, group):
    before, after = case(before, group), case(after, group)
    saved = before.space["peak_bytes"] - after.space["peak_bytes"]
    assert before.savings[knob] == pytest.approx(saved, rel=0.1)
    assert knob == "accumulate" or knob not in after.savings


def test_compiled_code_is_cut_into_runs_unless_it_is_checkpointed(case):
    assert "into 5 equal runs" in case("even").report()
    assert "checkpointing" not in case("even:each").savings


def test_what_is_free_comes_first_though_it_saves_less(case):
    assert list(case("stale").savings) == ["dead_tensor", "chunked_loss", "accumulate"]
    assert "`logits` (lifetime_cases.py:" in case("stale").report()


def test_what_is_needed_is_not_called_needless(case):
    assert not {"no_grad", "freeze_weights"} & set(case("critic").savings)
    assert "dead_tensor" not in case("prepared").savings
    assert "view_keeps_storage" not in case("features:whole").savings


def test_a_first_step_that_ends_badly_gets_advice(case):
    assert next(iter(case("teacher:killed").savings)) == "no_grad"
    assert "chunked_loss" in case("killed").savings
    # Half the batch would fail as well, in the backward pass.
    assert list(case("refused:first").savings) == ["allocation_failed", "chunked_loss"]


def planned_peak(text):
    return float(re.search(r"to ([\d.]+) MiB, within", text)[1]) * MIB


def test_a_target_takes_the_cheapest_advice_that_reaches_it(case):
    found, turned = case("stale"), case("stale:del").space["peak_bytes"]
    text = found.report("--target", turned + 2 * MIB)
    assert "`logits`" in text
    assert "chunks" not in text
    assert planned_peak(text) == pytest.approx(turned, abs=MIB)
    assert "within 1.0 GiB already" in found.report("--target", "1G")
    assert "No advice brings heap" in found.report("--target", "64M")


def test_a_target_may_take_a_knob_further(case):
    turned = case("deep:eighths").space["peak_bytes"]
    text = case("deep").report("--target", turned + 2 * MIB)
    assert "in 8 parts" in text
    assert planned_peak(text) == pytest.approx(turned, abs=MIB)


def test_a_target_joins_knobs(case):
    text = case("deep").report("--target", case("deep:eighths").space["peak_bytes"] - 5 * MIB)
    assert "accumulate their gradients" in text
    assert "autocast" in text or "checkpoint" in text


def test_the_timeline_has_the_steps_and_the_page_one_steps_blocks(case):
    found = case("uneven").space
    steps = found["role_timeline"]["steps"]
    assert steps == sorted(steps)
    assert (steps[0], 9 in steps) == (0, True)
    drawn = found["lifetimes"]
    at_peak = [each for each in drawn["blocks"] if each["from"] <= drawn["peak_at"] <= each["to"]]
    assert drawn["step"] == 9
    assert [each["bytes"] for each in at_peak].count(2048 * 4000 * 4) == 3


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
