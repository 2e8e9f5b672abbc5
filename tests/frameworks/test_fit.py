"""memspy fit on real models, against a real run at the size that it predicts."""

import json
from pathlib import Path

import pytest

from harness import captured, memspy, space

CASES = Path(__file__).parent / "programs/roles_cases.py"


@pytest.mark.parametrize(
    ("case", "sizes", "large", "percent"),
    [
        ("llama:full,batch={}", (1, 2), 32, 2),
        ("resnet:batch={}", (2, 4), 16, 2),
        ("llama:eager,length={}", (32, 64, 96), 768, 5),
    ],
)
def test_it_predicts_a_real_run(python, case, sizes, large, percent):
    """All sizes share one import of PyTorch, and each runs in a child of its own."""
    words = [case.format(size) for size in (*sizes, large)]
    printed = memspy("run", "-q", "-o", "out", "--", python, CASES, *words).stdout
    *small, real = (
        next(Path("out").glob(f"*-{json.loads(line)['pid']}-*.memspy"))
        for line in printed.splitlines()
    )
    runs = [f"{size}={path}" for size, path in zip(sizes, small, strict=True)]
    (predicted,) = json.loads(memspy("fit", "--json", f"--at={large}", *runs).stdout)["predictions"]
    heap = space(captured(real)[0])
    assert predicted["peak_bytes"] == pytest.approx(heap["peak_bytes"], rel=percent / 100)
    assert (predicted["phase"], predicted["role"]) == (heap["peak_in"]["phase"], "activations")
