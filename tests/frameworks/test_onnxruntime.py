"""ONNX Runtime, unchanged, against its own figures."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest

from harness import MIB, build, captured, memspy, op, run, space, timing, warned

PROGRAMS = Path(__file__).parent / "programs"
POOL = "pool:onnxruntime"
# As in ort_models.py and ort_cases.py.
TABLE, MATRIX = 16384 * 128 * 4, 128 * 128 * 4
HIDDEN, SCORES = 8 * 768 * 128 * 4, 8 * 768 * 768 * 4
WEIGHTS = TABLE + 3 * MATRIX
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def models(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    run(["env", "-C", folder, python, PROGRAMS / "ort_models.py"])
    return folder


@pytest.fixture(params=[0, 1, None], ids=["oldest", "older", "newest"])
def wheel(request, python):
    """A Python with one wheel for each layout of the allocators."""
    if request.param is None:
        return [python]
    path = os.environ["OLD_ORT_PATHS"].split(":")[request.param]
    return ["env", f"PYTHONPATH={path}", os.environ["OLDEST_TORCH_PYTHON"]]


def watch(*command, **env):
    """Returns the command's result, its process and the folder of its capture."""
    folder = tempfile.mkdtemp(dir=".")
    result = memspy("run", "-q", "-o", folder, "--", *command, **env)
    return result, captured(folder)[-1], folder


@pytest.fixture
def case(python, models):
    def case(*flags, model="attention", **env):
        command = [python, PROGRAMS / "ort_cases.py", models / f"{model}.onnx", *flags]
        result, process, folder = watch(*command, **env)
        return json.loads(result.stdout), process, folder

    return case


def role(of, name, key="at_peak_bytes"):
    return sum(each[key] for each in of["roles"] if each["role"] == name)


def advice(process):
    return {each["id"]: each for each in process["advice"]}


def most_in_heap_of_a_node(process):
    rows = space(process)["ops"]
    return max(row["peak_bytes"] for row in rows if "operator" in row.get("kinds", []))


def check_model(process, steps):
    pool = space(process, POOL)
    assert (process["steps"], process["warnings"]) == (steps, [])
    scores = op(pool, "encoder.layer.0.attention", "MatMul")
    assert (scores["kinds"], scores["peak_bytes"]) == (["layer", "operator"], SCORES)
    # Later layers are given the first one's buffer, and allocate none.
    assert timing(process, "encoder.layer.2.attention", "MatMul")["calls"] == steps
    assert op(pool, "memory pattern")["peak_bytes"] == pool["arena"]["pattern_bytes"] > SCORES
    first = pool["arena"]["nodes"][0]
    assert (first["path"], first["bytes"]) == (["encoder.layer.0.attention", "MatMul"], SCORES)
    # The oldest keeps a matrix beside its prepacked copy.
    weights = max(role(pool, "weights"), role(space(process), "weights"))
    assert weights in (WEIGHTS, WEIGHTS + 3 * MATRIX)


def test_each_wheel(wheel, models):
    command = [*wheel, PROGRAMS / "ort_cases.py", models / "attention.onnx", "runs=3", "log"]
    result, process, folder = watch(*command)
    assert result.stdout == run(command).stdout
    assert f"onnxruntime {json.loads(result.stdout)['version']}" in process["attached"]
    check_model(process, 3)
    logged = max(map(int, re.findall(r"Total allocated bytes: (\d+)", result.stderr)))
    assert space(process, POOL)["arena"]["reserved_bytes"] == logged
    text = " ".join(memspy("report", folder).stdout.split())
    assert "From the second run of a shape, one block" in text
    assert "18.0 MiB encoder.layer.0.attention > MatMul" in text


@pytest.mark.parametrize("runs", [1, 2])
def test_the_peak_is_that_of_its_own_profile(case, runs):
    facts, process, folder = case("profile", f"runs={runs}")
    pool = space(process, POOL)
    assert pool["peak_bytes"] == facts["most_bytes"]
    assert pool["inside"] == "heap"
    assert role(space(process), "weights") == WEIGHTS
    if runs == 1:
        largest = pool["largest_blocks"][0]
        assert largest["name"] == "encoder.layer.0.attention > MatMul"
        assert (largest["bytes"], largest["role"]) == (SCORES, "activations")
        assert largest["file"].endswith("ort_cases.py")
        assert "memory pattern" not in memspy("report", folder).stdout
    # No node is charged for a region that it made the arena take.
    assert most_in_heap_of_a_node(process) < MIB
    holders = sum(each["resident_bytes"] for each in process["rss_holders"])
    assert holders == process["resident"]["near_peak"]["rss_bytes"]


def test_following_the_advice_on_the_pattern_saves_what_it_says(case):
    _, before, _ = case("runs=3", "long", model="pair")
    _, after, _ = case("runs=3", "long", "no_pattern", model="pair")
    saved = space(before)["peak_bytes"] - space(after)["peak_bytes"]
    assert advice(before)["memory_pattern"]["saves_bytes"] == pytest.approx(saved, rel=0.05)
    assert before["peak_rss_bytes"] - after["peak_rss_bytes"] > SCORES
    assert "memory_pattern" not in advice(after)
    assert space(after, POOL)["arena"]["pattern_bytes"] == 0


def test_a_pattern_that_fits_in_a_region_gets_no_advice(case):
    _, process, _ = case("runs=3", model="pair")
    assert space(process, POOL)["arena"]["pattern_bytes"] > 3 * SCORES
    assert "memory_pattern" not in advice(process)


def test_the_setting_in_the_note_gives_the_regions_back(case):
    kept, process, _ = case("rss", model="pair")
    shrunk, _, _ = case("rss", "shrink", model="pair")
    assert any("enable_memory_arena_shrinkage" in note["text"] for note in process["notes"])
    assert (kept["rss_pages"] - shrunk["rss_pages"]) * os.sysconf("SC_PAGESIZE") > 2 * SCORES


def test_without_an_arena_the_nodes_are_in_the_heap(case):
    _, process, _ = case("runs=2", "no_arena")
    heap = space(process)
    assert op(heap, "encoder.layer.0.attention", "MatMul")["peak_bytes"] >= SCORES
    assert op(heap, "memory pattern")["peak_bytes"] > SCORES
    assert role(heap, "weights") == WEIGHTS
    assert POOL not in [each["name"] for each in process["spaces"]]
    assert "onnxruntime_arena" not in [note["id"] for note in process["notes"]]


def test_runs_on_several_threads(case):
    facts, process, _ = case("runs=6", "threads", "no_pattern")
    assert len(set(facts["results"])) == 1
    assert (process["steps"], process["warnings"]) == (6, [])
    row = op(space(process, POOL), "encoder.layer.0.attention", "MatMul")
    assert (row["total_bytes"], row["live_bytes"]) == (6 * SCORES, 0)


@pytest.mark.parametrize(("model", "flag"), [("filling", "too_large"), ("attention", "bad_index")])
def test_a_node_that_fails_leaves_nothing_open(case, python, models, model, flag):
    facts, process, _ = case(flag, model=model)
    plain = run([python, PROGRAMS / "ort_cases.py", models / f"{model}.onnx", flag])
    assert facts == json.loads(plain.stdout)
    assert facts["error"]
    assert process["steps"] == 2
    # The program allocates 9 MiB after its runs.
    assert most_in_heap_of_a_node(process) < MIB
    if flag == "too_large":
        assert op(space(process, POOL), "filler", "ConstantOfShape")["failures"] == 1


def test_a_node_that_fails_in_an_unseen_run_may_outlive_its_session(python, models):
    command = [python, PROGRAMS / "ort_unseen.py", models]
    result, process, _ = watch(*command, MALLOC_MMAP_THRESHOLD_="65536")
    assert result.stdout == "failed\n(8, 768, 128)\n"
    assert process["steps"] == 0


def test_nodes_of_a_branch_and_names_of_any_length(case):
    _, process, _ = case(model="branches")
    pool = space(process, POOL)
    assert op(pool, "choose", "If", "branch", "Gather")["peak_bytes"] == HIDDEN
    assert op(pool, "choose", "If", "é" * 127, "ü" * 127)["peak_bytes"] == 2 * HIDDEN


def test_external_weights_are_mapped(case):
    _, process, _ = case(model="external")
    heap = space(process)
    assert role(heap, "weights") + role(heap, "weights", "mapped_bytes") == pytest.approx(
        WEIGHTS, abs=3 * MATRIX + 16384
    )


def test_kept_outputs_are_a_leak_of_their_node(case):
    _, process, _ = case("runs=200", "leak")
    leak = process["leaks"][0]
    assert (leak["space"], leak["path"]) == (POOL, ["graph", "Tanh"])
    assert leak["kept_by"] == "__main__.kept[*]"
    assert "memory_pattern" not in advice(process)


def test_it_can_be_switched_off(case):
    _, process, _ = case(MEMSPY_DISABLE="onnxruntime")
    assert process["steps"] == 0
    assert not any(row["path"] for each in process["spaces"] for row in each["ops"])


@pytest.fixture
def library():
    return Path(os.environ["ORT_PREFIX"]) / "lib/libonnxruntime.so"


def build_user(library, *flags):
    headers = library.parents[1] / "include/onnxruntime/core/session"
    return build(PROGRAMS / "ort_user.c", f"-isystem{headers}", *flags)


def test_a_program_in_c(library, models):
    user = build_user(library, "-DLINKED", library, f"-Wl,-rpath,{library.parent}")
    result, process, _ = watch(user, models / "attention.onnx")
    assert result.stdout == run([user, models / "attention.onnx"]).stdout
    check_model(process, 3)
    pool = space(process, POOL)
    assert pool["arena"]["reserved_bytes"] == int(result.stdout.split()[2])
    source = (PROGRAMS / "ort_user.c").read_text().splitlines()
    assert "CHECK(Run(" in source[op(pool, "memory pattern")["from"]["line"] - 1]


def test_a_library_that_is_opened_and_closed(library, models):
    _, process, _ = watch(build_user(library), models / "attention.onnx", library)
    check_model(process, 6)


def test_a_build_without_class_names_has_steps_and_totals(library, models):
    """memspy finds nothing in a build without RTTI, and just as little in this copy."""
    bare = Path("libonnxruntime.so").resolve()
    bare.write_bytes(library.read_bytes().replace(b"N11onnxruntime", b"N11xxxxxxxxxxx"))
    command = [build_user(library), models / "attention.onnx", bare]
    result, process, _ = watch(*command, LD_LIBRARY_PATH=library.parent)
    most_used, reserved = map(int, result.stdout.split()[1:3])
    pool = space(process, POOL)
    assert (process["steps"], pool["peak_bytes"], pool["live_bytes"]) == (6, most_used, 0)
    assert (pool["arena"]["reserved_bytes"], pool["arena"]["pattern_bytes"]) == (reserved, None)
    assert warned(process, "nodes", "not named", "RTTI")
