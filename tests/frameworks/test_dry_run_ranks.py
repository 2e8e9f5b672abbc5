"""Jobs of several ranks in a dry run, under torchrun and as one process that stands for all."""

import json
from pathlib import Path

from pytest import approx

from harness import MIB, memspy

PROGRAM = Path(__file__).parent / "programs/dry_ranks.py"
WEIGHTS = 4 * 2048 * 2048 * 4


def ranks_of(*command):
    result = memspy("dry-run", "--gpu", "a100-40", "--steps", 100, "-o", "out", *command)
    assert json.loads(memspy("report", "--json", "out").stdout)["dry_run"]["guesses"] == []
    return sorted(json.loads(line) for line in result.stdout.splitlines() if line.startswith("["))


def state_of(ranks):
    """Weights, gradients and two moments, with DDP's buckets or else sharded."""
    return approx([5 * WEIGHTS, 4 * WEIGHTS / ranks, 4 * WEIGHTS / ranks], abs=MIB / 8)


def test_ranks_under_torchrun_get_each_others_values(python):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--standalone"]
    first, second = ranks_of("--", python, *launcher, "--local-addr", "127.0.0.1", PROGRAM)
    assert first[1] == [["x", "xx"], ["seed of 0"], [[0]], 11, 4.0, [0, 100], 100]
    assert second[1] == [["x", "xx"], ["seed of 0"], [[1]], 11, 4.0, [1, 101], 102]
    assert first[2:] == second[2:] == state_of(2)


def test_one_process_stands_for_ranks_that_hold_what_it_does(python):
    (only,) = ranks_of("--ranks", 16, "--", python, PROGRAM)
    assert only[1] == [["x"] * 16, ["seed of 0"], [[0]], 10, 24.0, [0] * 16, 0]
    assert only[2:] == state_of(16)
