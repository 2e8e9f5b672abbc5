"""Two ranks under the real launchers, on loopback. Rank 1 holds 96 MiB more than rank 0."""

import os
import socket
from pathlib import Path

from harness import LIBRARY, MIB, ROOT, build, captured, memspy, run

TRAIN = """
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
kept = torch.ones((24 if dist.get_rank() else 0) * 2**20 + 1)
dist.all_reduce(kept[:1])
dist.destroy_process_group()
"""
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:2"]


def assert_rank_1_is_the_outlier(text, op):
    words = " ".join(text.split())
    assert "memspy: 2 ranks" in words
    assert "Outlier: rank 1" in words
    assert op in words.split("The largest difference is ")[1].split(" at the peak")[0]


def test_torchrun():
    Path("train.py").write_text(TRAIN)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [os.environ["FRAMEWORK_PYTHON"], "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "train.py"]
    result = memspy("run", "-o", "out", "--", *torchrun, GLOO_SOCKET_IFNAME="lo")
    assert_rank_1_is_the_outlier(result.stderr, "aten::ones")
    assert_rank_1_is_the_outlier(memspy("report", "out").stdout, "96.0 MiB")
    assert {process["rank"] for process in captured("out")} == {None, 0, 1}


def mpi_ranks(*options):
    script = build(ROOT / "tests/e2e/programs/script.c")
    first = ["-n", "1", *options, script, f"+grid={MIB}"]
    return [*first, ":", *first, f"+halo={96 * MIB}"]


def test_mpirun_under_memspy_run():
    result = memspy("run", "-o", "out", "--", *MPIRUN, *mpi_ranks())
    assert_rank_1_is_the_outlier(result.stderr, "halo")
    assert "rank 1" in memspy("check", "--max-peak", "64M", "out", status=1).stdout


def test_mpirun_twice_with_only_the_ranks_watched():
    watched = mpi_ranks("-x", f"LD_PRELOAD={LIBRARY}", "-x", "MEMSPY_CAPTURE=out")
    run([*MPIRUN, *watched])
    earlier = {process["pid"] for process in captured("out")}
    run([*MPIRUN, *watched])
    later = {process["pid"] for process in captured("out")}
    assert (len(earlier), len(later), len(earlier | later)) == (2, 2, 4)
    assert_rank_1_is_the_outlier(memspy("report", "out").stdout, "halo")
