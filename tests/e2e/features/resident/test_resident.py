"""The resident breakdown, against heaps whose pages are known and against the kernel's figures."""

from pathlib import Path

import pytest

from harness import (
    LIBRARY,
    MIB,
    build,
    captured,
    memspy,
    read_report,
    run_watched,
    started,
    system_library,
    watch,
)

PARTS = ["live", "rounding", "stranded", "retained", "mmap", "file", "static", "memspy"]


@pytest.fixture
def program():
    return build(Path(__file__).parent / "programs/resident.c")


def now(path="now.json", *, steady=True):
    resident = read_report(path)["resident"]["now"]
    parts = [resident[f"{part}_bytes"] or 0 for part in [*PARTS, "unexplained"]]
    assert min(parts) >= 0
    assert sum(parts) == resident["rss_bytes"]
    if steady:
        # The kernel was asked just before and just after. Measuring takes a few pages itself.
        low, high = sorted(map(int, Path(path).with_suffix(".rss").read_text().split()))
        assert low - MIB / 2 <= sum(parts) <= high + MIB
    return resident


def measure(*command, **env):
    run_watched(command, MEMSPY_REPORT="off", **env)
    return now()


def trim(*command, **env):
    """Returns the breakdown, the kernel's RSS, and what malloc_trim then returned."""
    before, after = map(int, run_watched(command, MEMSPY_REPORT="off", **env).stdout.split())
    return now(), before, before - after


def advice(process):
    return {entry["id"]: entry["text"] for entry in process["advice"]}


def mib(count, within=1):
    return pytest.approx(count * MIB, abs=within * MIB)


@pytest.mark.parametrize("scenario", ["scattered", "scattered_on_thread"])
@pytest.mark.parametrize(
    ("size", "every"), [(1000, 64), (1000, 4), (1000, 9), (300, 50), (100, 200), (20_000, 5)]
)
def test_retained_predicts_the_trim(program, scenario, size, every):
    resident, rss, returned = trim(program, scenario, size, every)
    assert resident["rss_bytes"] == pytest.approx(rss, rel=0.03)
    assert resident["retained_bytes"] == pytest.approx(returned, abs=0.05 * rss)
    assert now("trimmed.json")["retained_bytes"] < 0.05 * rss
    assert resident["unexplained_bytes"] < MIB / 2
    assert resident["stranded_by"][0]["path"] == ["cache"]
    assert resident["stranded_by"][0]["stranded_bytes"] > 0.95 * resident["stranded_bytes"]


def test_a_trim_settles_the_advice_on_retained_memory(program):
    trim(program, "scattered", 1000, 64)
    assert "malloc_trim(0) returns them." in advice(read_report("now.json"))["retained_memory"]
    assert "retained_memory" not in advice(read_report("trimmed.json"))


def test_allocating_together_settles_the_advice_on_stranded_memory(program):
    assert "Blocks of cache" in advice(watch([program, "untrimmed", 1000, 4]))["stranded_memory"]
    assert trim(program, "together")[0]["stranded_bytes"] < MIB / 4


def test_a_heap_that_is_half_stranded_and_half_retained_gets_both(program):
    assert {"stranded_memory", "retained_memory"} <= set(
        advice(watch([program, "untrimmed", 1000, 9], MEMSPY_BUDGET="unlimited"))
    )


def test_the_mmap_threshold_settles_retained_large_blocks(program):
    assert measure(program, "large_blocks")["retained_bytes"] == mib(48)
    assert "MALLOC_MMAP_THRESHOLD_=65536" in advice(read_report("now.json"))["retained_memory"]
    assert measure(program, "large_blocks", MALLOC_MMAP_THRESHOLD_=65536)["retained_bytes"] < MIB


def test_one_arena_lets_a_trim_reach_a_threads_top(program):
    resident, _, returned = trim(program, "thread_top")
    assert resident["retained_bytes"] - resident["thread_top_bytes"] == pytest.approx(
        returned, abs=MIB
    )
    assert "MALLOC_ARENA_MAX=1" in advice(read_report("now.json"))["retained_memory"]
    assert trim(program, "thread_top", MALLOC_ARENA_MAX=1)[2] == mib(43)


@pytest.mark.parametrize("on_thread", [0, 1])
def test_threads_arenas_are_blamed_only_for_what_they_keep(program, on_thread):
    assert measure(program, "holes_beside_a_thread", on_thread)["retained_bytes"] == mib(43)
    said = advice(read_report("now.json"))["retained_memory"]
    assert ("each thread's arena" in said) == on_thread


@pytest.mark.parametrize(("size", "chunk"), [(1, 32), (24, 32), (25, 48), (100, 112)])
def test_a_dense_heap_has_rounding_and_nothing_stranded(program, size, chunk):
    resident = measure(program, "dense", size)
    assert resident["live_bytes"] == pytest.approx(400_000 * size, abs=MIB / 8)
    assert resident["rounding_bytes"] == pytest.approx(400_000 * (chunk - size), abs=MIB / 8)
    assert resident["stranded_bytes"] < MIB / 8
    assert resident["memspy_bytes"] == pytest.approx(400_000 * chunk / 8, abs=MIB)


def test_pages_that_were_never_written_are_not_resident(program):
    resident = measure(program, "untouched")
    assert resident["live_bytes"] == mib(17, within=2)
    assert resident["heap_live_bytes"] == mib(256)


def test_each_part(program):
    resident = measure(program, "parts")
    assert resident["live_bytes"] == mib(40)
    assert resident["mmap_bytes"] == mib(24, within=2)
    assert resident["static_bytes"] == mib(17, within=2)
    assert resident["file_bytes"] == mib(12, within=2)
    assert resident["unexplained_bytes"] == mib(6)
    assert resident["files"][0] == {
        "file": str(Path("my weights.bin").resolve()),
        "is_code": False,
        "mapped_bytes": 10 * MIB,
        "resident_bytes": 10 * MIB,
    }
    assert "my weights.bin" in run_watched([program, "parts"]).stderr


@pytest.mark.parametrize(
    "names", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]
)
def test_other_allocators(program, names):
    preload = f"{LIBRARY} {system_library(names)}"
    resident = measure(program, "scattered", 1000, 4, LD_PRELOAD=preload)
    assert resident["live_bytes"] == mib(24)
    assert resident["rounding_bytes"] is None
    assert resident["stranded_bytes"] == mib(49, within=3)
    assert resident["stranded_by"][0]["path"] == ["cache"]
    assert resident["mmap_bytes"] == 0


def test_an_unwatched_heap_is_null(program):
    preload = f"{system_library('libjemalloc.so.2')} {LIBRARY}"
    resident = measure(program, "parts", LD_PRELOAD=preload)
    assert [resident[f"{part}_bytes"] for part in PARTS[:4]] == [None] * 4
    assert resident["unexplained_bytes"] > 40 * MIB


def test_the_peak_is_measured_before_it_ends(program):
    process = watch([program, "peak"])
    assert process["resident"]["near_peak"]["live_bytes"] == mib(64)
    assert process["resident"]["now"]["live_bytes"] < MIB
    assert process["advice"] == []


def test_a_reset_starts_a_new_peak(program):
    assert watch([program, "reset"])["resident"]["near_peak"]["live_bytes"] == mib(40)


def test_the_last_measurement_outlives_a_kill_and_shows_its_age(program):
    with started([program, "waits", 1000, 64], LD_PRELOAD=LIBRARY, MEMSPY_CAPTURE="out") as child:
        assert child.stdout.readline() == "ready\n"
        (running,) = captured("out")
        assert " ago)" in " ".join(memspy("report", "--full", "out").stdout.split())
        child.kill()
        child.wait()
    (died,) = captured("out")
    assert running["resident"]["now"]["age_ns"] > 0
    assert died["resident"]["now"] == {**running["resident"]["now"], "age_ns": None}
    assert died["resident"]["near_peak"]["live_bytes"] > 32 * MIB


def test_a_child_measures_what_it_inherited(program):
    resident = measure(program, "forked")
    assert resident["live_bytes"] == mib(32)
    assert resident["memspy_bytes"] < MIB


def test_measuring_beside_busy_threads(program):
    run_watched([program, "racing"], MEMSPY_REPORT="off")
    resident = now(steady=False)
    assert resident["rss_bytes"] > resident["live_bytes"] > 0


@pytest.mark.parametrize("only_read_mib", [0, 50])
def test_the_quick_count_agrees_with_smaps(program, only_read_mib):
    quick, exact = watch([program, "large", only_read_mib])["resident"]["now"], now()
    for part in ["rss", "live", "retained", "mmap", "file", "unexplained"]:
        shrunk = 4 * MIB if part == "rss" else 0  # the thread has given its stack back since
        assert quick[f"{part}_bytes"] == pytest.approx(
            exact[f"{part}_bytes"] - shrunk, abs=1.5 * MIB
        )
    assert quick["files"][0] == exact["files"][0]


def test_a_seccomp_filter_that_forbids_mincore(program):
    resident, rss, returned = trim(program, "filtered", 1000, 64)
    assert resident["retained_bytes"] == pytest.approx(returned, abs=0.05 * rss)


def test_a_vast_sparse_mapping(program):
    assert watch([program, "vast"])["resident"]["now"]["mmap_bytes"] == mib(70, within=4)


def test_a_small_heap_is_measured_at_exit(program):
    assert watch([program, "few_mib"])["resident"]["now"]["live_bytes"] == mib(2, within=0.1)


def test_a_program_that_has_used_up_its_limit_on_data_is_measured(program):
    report = watch([program, "at_its_limit"])
    assert report["warnings"] == []
    assert report["resident"]["now"]["live_bytes"] == mib(8, within=0.1)


def test_switches(program):
    resident = watch([program, "parts"], MEMSPY_DISABLE="resident")["resident"]
    assert (resident["now"], resident["near_peak"]) == (None, None)
    resident = measure(program, "parts", MEMSPY_DISABLE="mmap")
    assert resident["mmap_bytes"] is None
    assert resident["unexplained_bytes"] == mib(30, within=2)
