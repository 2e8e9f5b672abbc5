"""A program's own engine states kinds, roles and phases through memspy.h."""

from pathlib import Path

import pytest

from harness import MIB, ROOT, build, build_library, captured, memspy, op, space, watch

ENGINE = Path(__file__).parent / "programs/engine.c"


@pytest.fixture(scope="module")
def engine():
    flags = ["-Wl,-Bsymbolic", "-Wl,-soname,libcuda.so.1"]
    driver = build_library(
        ROOT / "tests/e2e/features/cuda/programs/double.c", *flags, name="libcuda.so.1"
    )
    return build(ENGINE, driver, f"-Wl,-rpath,{driver.parent}")


@pytest.mark.parametrize("name", ["heap", "mmap", "cuda:0", "pool:own"])
def test_it_gets_roles_and_phases(engine, name):
    text = memspy("run", "-o", "out", "--", engine, name).stderr
    (process,) = captured("out")
    assert process["warnings"] == []
    own = space(process, name)
    roles = {each["role"]: each["at_peak_bytes"] for each in own["roles"]}
    assert roles.pop("other") < 64 << 10
    expected = {"activations": 20, "weights": 8, "gradients": 8, "optimizer_state": 1}
    assert {role: count / MIB for role, count in roles.items() if count} == expected
    assert own["peak_in"] == {"phase": "backward", "step": 2}
    phases = {each["phase"]: round(each["peak_bytes"] / MIB) for each in own["phases"]}
    assert phases == {"backward": 37, "forward": 29, "optimizer": 18, "other": 29}  # between them
    assert op(own, "dense", "gemm", "pack")["kinds"] == ["layer", "operator", "helper"]
    assert "Made of" in text
    assert "torch" not in text.lower()


def test_a_fact_that_makes_no_sense_is_ignored_with_a_warning(engine):
    assert watch([engine, "misuse"])["warnings"] == [
        "memspy_block_role was ignored where no known block began.",
        "The phase 99 is unknown, and was ignored.",
    ]
