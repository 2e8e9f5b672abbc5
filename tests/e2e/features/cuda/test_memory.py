"""Exact figures for each kind of CUDA memory and each way in, on the driver's double."""

import pytest

from harness import MIB, op, pick, read_report, run, run_watched, space, warned, watch

each_way = pytest.mark.usefixtures("_each_way")
READING = "used_bytes", "total_bytes", "tracked_bytes", "unattributed_bytes"


def totals(space):
    return {"/".join(row["path"]) or row["library"]: row["total_bytes"] for row in space["ops"]}


def cuda_spaces(process):
    return {each["name"] for each in process["spaces"] if each["name"].startswith("cuda")}


@each_way
def test_each_kind_of_memory(memory):
    process = watch([memory, "kinds"])
    first, second = space(process, "cuda:0"), space(process, "cuda:1")
    arrays = 100 * 2 * 4 + 10 * 20 * 30 + 3 * (8 * 4 + 4 * 2 + 2 + 1)
    expected = {"linear": 3 * MIB, "pitched": 1024 * 100, "ordered": 100, "arrays": arrays}
    assert totals(first) == expected
    assert pick(first, "peak_bytes", "live_bytes", "frees") == (sum(expected.values()), 0, 6)
    assert totals(second) == {"ordered": 600, "vmm": 2 * MIB, "kept": 7 * MIB}
    assert pick(second, "peak_bytes", "live_bytes") == (7 * MIB + 600, 7 * MIB)
    pinned, managed = space(process, "cuda:pinned"), space(process, "cuda:managed")
    assert totals(pinned) == {"memory": 3000, "ordered": 800, "vmm": 4 * MIB}
    assert totals(managed) == {"memory": 5 * MIB, "ordered": 1600}
    assert pinned["live_bytes"] == managed["live_bytes"] == 0
    assert first["size_classes"][-2]["limit_bytes"] == 1024 * MIB
    assert "CUDA" in process["attached"]
    assert warned(process, "arrays", "estimates")
    assert warned(process, "sparse")
    assert len(process["warnings"]) == 2


def test_pinned_memory_is_not_counted_again_as_a_mapping(memory):
    process = watch([memory, "mapped_pinned"], WAY="linked")
    peaks = [space(process, name)["peak_bytes"] for name in ("cuda:pinned", "mmap")]
    assert peaks == [48 * MIB, MIB]


@each_way
def test_vmm_memory_lives_until_its_last_handle_and_mapping(memory):
    mapped_bytes = int(run_watched([memory, "vmm"], MEMSPY_REPORT="vmm.json").stdout)
    process = read_report("vmm.json")
    device = space(process, "cuda:0")
    assert device["frees"] > 50
    assert device["device"]["mapped_bytes"] == mapped_bytes > 0
    assert not process["warnings"]


@each_way
def test_a_context_takes_only_its_own_memory_with_it(memory):
    device = space(watch([memory, "contexts"]), "cuda:0")
    assert pick(op(device, "primary"), "allocs", "frees") == (3, 3)
    assert pick(op(device, "created"), "allocs", "frees") == (3, 2)


@each_way
def test_foreign_and_graph_memory_is_seen_and_not_counted(memory):
    process = watch([memory, "apart"])
    assert process["cuda"] == {
        "graph_launches": 0,
        "imported": {"blocks": 3, "total_bytes": 700},
        "registered": {"blocks": 1, "total_bytes": 4096},
        "graph": {"blocks": 5, "total_bytes": 31},
    }
    assert pick(space(process, "cuda:0"), "total_bytes", "failures") == (3000, 1)
    assert not process["warnings"]


def test_an_import_of_unknown_size_is_not_called_empty(memory):
    process = watch([memory, "imported_handle"])
    assert process["cuda"]["imported"] == {"blocks": 1, "total_bytes": None}
    assert not cuda_spaces(process)


@each_way
def test_out_of_memory_keeps_the_request_and_the_holders(memory):
    process = watch([memory, "out_of_memory"])
    first, second = space(process, "cuda:0"), space(process, "cuda:1")
    assert pick(first, "failures", "live_bytes") == (1, 300 * MIB)
    assert pick(first["last_failure"], "bytes", "path") == (200 * MIB, ["attention"])
    holders = [pick(row, "path", "live_bytes") for row in first["at_failure"]["holders"]]
    assert holders == [(["weights"], 500 * MIB), (["cache"], 300 * MIB)]
    device = first["device"]
    assert pick(device["at_failure"], *READING) == (900 * MIB, 1024 * MIB, 800 * MIB, 100 * MIB)
    assert pick(device["fullest"], *READING) == (1000 * MIB, 1024 * MIB, 900 * MIB, 100 * MIB)
    assert (second["failures"], second["device"]["at_failure"]) == (1, None)


def test_out_of_memory_in_words(memory):
    text = run_watched([memory, "out_of_memory"]).stderr
    assert "attention asked for 200.0 MiB, with 800.0 MiB live" in text
    assert "900.0 MiB of 1.0 GiB used = 800.0 MiB tracked + 100.0 MiB unattributed" in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_pool_keeps_its_largest_holders_at_a_failure(memory):
    failure = space(watch([memory, "pool_failure"]), "pool:arena")["at_failure"]
    assert failure["live_bytes"] == sum(range(41))
    holders = [pick(row, "path", "live_bytes") for row in failure["holders"]]
    assert holders == [([str(size)], size) for size in range(40, 8, -1)]


def test_an_address_may_be_reused_before_its_free_returns(memory):
    process = watch([memory, "reuse"])
    assert pick(space(process, "cuda:0"), "allocs", "frees") == (4, 2)
    assert not process["warnings"]


@each_way
def test_threads_on_two_devices(memory):
    process = watch([memory, "threads"])
    for device in space(process, "cuda:0"), space(process, "cuda:1"):
        assert pick(device, "allocs", "frees", "live_bytes", "failures") == (3000, 2997, 3000, 30)
        assert pick(device, "peak_bytes", "peak_error_bytes") == (3000, 0)
    assert not process["warnings"]


def test_a_reset_forgets_and_a_child_inherits_nothing(memory):
    device = space(watch([memory, "reset_and_fork"]), "cuda:0")
    assert pick(device, "live_bytes", "peak_bytes", "at_failure") == (10, 10, None)
    assert device["device"]["fullest"] is None
    assert device["device"]["libraries"] == [
        {"library": "memory", "at_peak_bytes": 10, "peak_bytes": 10, "live_bytes": 10}
    ]


def test_a_lookup_with_both_stream_flags_is_per_thread(memory):
    process = watch([memory, "both_flags"])
    assert space(process, "cuda:0")["total_bytes"] == 120
    assert process["cuda"]["graph"] == {"blocks": 1, "total_bytes": 3}
    assert not process["warnings"]


def test_unknown_variants_pass_through_with_a_warning(memory):
    process = watch([memory, "unknown_variants"])
    assert space(process, "cuda:0")["total_bytes"] == 77
    assert warned(process, "cuMemAlloc at CUDA version 2000", "not counted")
    assert warned(process, "cuMemAllocManaged at CUDA version 14000")
    assert warned(process, "looked up cuMemAlloc, a variant")
    assert len(process["warnings"]) == 3


@each_way
def test_cuda_can_be_switched_off(memory):
    run([memory, "kinds"])
    assert not cuda_spaces(watch([memory, "kinds"], MEMSPY_DISABLE="cuda"))
