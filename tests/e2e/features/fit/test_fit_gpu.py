"""memspy fit --gpu, on a job that takes 100 MiB of the device for each unit of size."""

import json
import sys

from harness import ROOT, memspy

JOB = ROOT / "tests/e2e/features/dry_run/job.py"


def search(gpu, **options):
    command = [sys.executable, JOB, "{}00"]
    return json.loads(memspy("fit", "--json", "--gpu", gpu, "--", *command, **options).stdout)


def test_it_finds_both_edges():
    """The context takes from 128 to 896 MiB of the 8192."""
    answer = search("8G")
    assert (answer["largest"], answer["first_too_large"]) == (72, 81)
    assert len(answer["runs"]) <= 10


def test_it_exits_with_1_if_nothing_fits():
    answer = search("200M", status=1)
    assert (answer["largest"], answer["first_too_large"]) == (0, 1)
