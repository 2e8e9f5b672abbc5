"""Real libraries, used as their users do, on the emulated GPU."""

import json
import os
import re
from pathlib import Path

from harness import memspy

PROGRAM = Path(__file__).parent / "programs/dry_programs.py"
# Every weight that is trained has had all three steps.
TRAINED = [3]


def dry_run(python, cases, status=0, **env):
    command = ["dry-run", "--gpu", "h100", "--steps", 1000, "-o", "out", python, PROGRAM, *cases]
    result = memspy(*command, status=None, **env)
    lines = map(json.loads, re.findall('^{"case.*', result.stdout, re.M))
    found = {each["case"]: each["result"] for each in lines}
    assert (list(found), result.status) == (list(cases), status), (found, result.stderr)
    return found, json.loads(memspy("report", "--json", "out").stdout)["dry_run"]


def check_attention(matrices):
    assert matrices.pop("MATH") > 2
    assert all(0 < each < 0.2 for each in matrices.values())


def test_libraries_train_and_generate(python):
    expected = dict.fromkeys(["trainer", "accelerate", "peft", "lightning", "diffusers"], TRAINED)
    expected |= {"torchvision": TRAINED, "bitsandbytes": 2 * TRAINED, "generate": [32 + 5] * 2}
    found, verdict = dry_run(python, expected, PYTHONPATH=os.environ["TRAINERS_PATH"])
    assert found == expected
    assert any("hub's kernels" in guess["what"] for guess in verdict["guesses"])
    assert verdict["cudnn_bytes"] > 0
    assert not Path("checkpoints").exists()


def test_attention_and_compiled_code_run_in_expandable_segments(python):
    cases = ["attention", "graphs", "compiled", "algebra", "numbers"]
    found, _ = dry_run(python, cases, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    check_attention(found["attention"])
    assert found["graphs"] == found["compiled"] == TRAINED
    assert found["numbers"][0] == found["numbers"][1]
    assert found["algebra"] == [[[0.5, 0], [0, 0.25]], [2, 2]]


def test_the_wheel_for_cuda_12():
    cases = ["attention", "graphs", "torchvision", "numbers"]
    found, _ = dry_run(os.environ["CUDA_12_PYTHON"], cases)
    assert found["numbers"][0] == found["numbers"][1]
    check_attention(found["attention"])
    assert found["graphs"] == found["torchvision"] == TRAINED


def test_a_call_that_the_device_lacks_fails_and_is_named(python):
    found, verdict = dry_run(python, ["recurrent", "spectrum"], status=2)
    assert all("Error" in each for each in found.values())
    assert {name[:5] for name in verdict["unknown_calls"]} == {"cudnn", "cufft"}
