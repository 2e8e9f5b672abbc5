"""The verdict on leaks in real PyTorch programs."""

from pathlib import Path

import pytest

from harness import CLI, KIB, MIB, captured, denying, memspy, pick, run

CASES = Path(__file__).parent / "programs/leak_cases.py"


def judged(python, case, gate, status=0, **env):
    """Returns the main process, and what its report says of growth."""
    memspy("run", "-o", "out", "--", python, CASES, *case.split(), status=status, **env)
    memspy("check", "--max-growth", "0", "out", status=gate)
    (process,) = (each for each in captured("out") if each["pid"] == each["origin_pid"])
    said = [each["text"] for each in process["advice"] + process["notes"] if each["id"] == "growth"]
    return process, said


def line_of(name):
    lines = CASES.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"LEAK {name}"))


def test_graphs_kept_in_validation(python):
    process, (said,) = judged(python, "validation", gate=1)
    (leak,) = process["leaks"]
    assert pick(leak, "kind", "after_last_step", "line") == ("graph", True, line_of("validation"))
    assert leak["bytes_per_step"] == pytest.approx(3 * MIB, rel=0.02)
    assert leak["grown_bytes"] == pytest.approx(150 * MIB, rel=0.04)
    assert "3.0 MiB a batch after the last step" in said
    assert leak["kept_by"] == "validation(): total.grad_fn"


def test_a_running_loss_is_one_leak(python):
    process, (said,) = judged(python, "running_loss", gate=1)
    (leak,) = process["leaks"]
    assert leak["kind"] == "graph" and leak["grown_bytes"] > 1500 * 2 * KIB
    assert ".item()" in said
    assert leak["kept_by"] == "running_loss(): total.grad_fn"


def assert_history(python, case, chain, mib, **env):
    process, _ = judged(python, f"history {case}", gate=1, **env)
    (leak,) = process["leaks"]
    assert leak["kept_by"] == f"history(): kept{chain}"
    assert leak["bytes_per_step"] == pytest.approx(mib * MIB, rel=0.02)
    assert "checkpointing" not in [each["id"] for each in process["advice"]]


@pytest.mark.parametrize(
    ("keep", "chain", "mib"), [("view", "[*]", 1), ("array", "[*]", 1), ("graph", "[*].grad_fn", 2)]
)
def test_who_keeps_a_tensor(each_python, keep, chain, mib):
    assert_history(each_python, f"cpu {keep}", chain, mib)


def test_who_keeps_a_tensor_under_a_seccomp_filter(python):
    command = [CLI, "run", "-o", "out", "--", python, CASES, "history", "cpu", "graph"]
    run([*denying("process_vm_readv"), *command])
    assert [leak["kept_by"] for leak in captured("out")[0]["leaks"]] == [
        "history(): kept[*].grad_fn"
    ]


def test_who_keeps_a_tensor_on_a_gpu(python, model_doubles):
    assert_history(python, "cuda tensor", "[*]['out']", 1, LD_PRELOAD=model_doubles)


def test_batches_kept_in_shared_memory(python):
    (leak,) = judged(python, "shared_batches", gate=1)[0]["leaks"]
    assert pick(leak, "space", "kept_by") == ("shared", "shared_batches(): kept[*]")
    assert leak["bytes_per_step"] == pytest.approx(3 * MIB, rel=0.01)


@pytest.mark.parametrize(("case", "gate"), [("varying_shapes", 1), ("more_shapes_than_fit", 0)])
def test_onednns_cache_gets_one_sentence(python, case, gate):
    # PyTorch has a second cache, in the heap, which would still be filling when the first is full.
    process, (said,) = judged(python, case, gate, LRU_CACHE_CAPACITY=1024 if gate else 1)
    assert [leak["kind"] for leak in process["leaks"]] == ["onednn_cache"] * gate
    assert f"leak_cases.py:{line_of('shapes')}" in said
    assert "ONEDNN_PRIMITIVE_CACHE_CAPACITY" in said


def test_a_kv_cache_gets_one_sentence(python):
    process, (said,) = judged(python, "generation", gate=1)
    (leak,) = process["leaks"]
    assert leak["kind"] == "kv_cache" and "max_new_tokens" in said
    assert leak["bytes_per_step"] == pytest.approx(2 * 128 * 4 * 4 * 4, rel=0.1)


def test_training_on_varying_lengths_is_healthy(python):
    process, said = judged(python, "varying_lengths", gate=0)
    assert (process["leaks"], said) == ([], [])


def test_a_forward_pass_that_is_killed_is_no_leak(python):
    process, said = judged(python, "killed_in_the_first_pass", gate=2, status=-9)
    assert (process["leaks"], said) == ([], [])


def test_the_flight_recorder_is_explained_and_passes(python):
    process, said = judged(python, "collectives", gate=0)
    assert (process["leaks"], process["growth"], said) == ([], [], [])
    assert "flight_recorder" in [note["id"] for note in process["notes"]]
