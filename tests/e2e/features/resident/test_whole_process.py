"""Peak RSS, pages that cannot be dropped and untouched address space, against the kernel."""

import re
import struct
import sys
from pathlib import Path

import pytest

from harness import MIB, build, captured, memspy, op, pick, run_watched, space

SOURCE = Path(__file__).parent / "programs/whole_process.c"
MAP_LINE = next(n for n, text in enumerate(SOURCE.read_text().split("\n"), 1) if "LINE" in text)


def capture(*arguments, status=0, folder="out", **env):
    """Returns the newest process, and the kernel's figures that it printed, in bytes."""
    result = run_watched([build(SOURCE), *arguments], status=status, MEMSPY_CAPTURE=folder, **env)
    figures = re.findall(r"^(\w+):\s+(\d+) kB$", result.stdout, re.MULTILINE)
    process = max(captured(folder), key=lambda each: each["start_unix_ns"])
    return process, {name: int(kib) * 1024 for name, kib in figures}


def mib(count, within=1):
    return pytest.approx(count * MIB, abs=within * MIB)


def said(process, kind):
    return {entry["id"]: entry["text"] for entry in process[kind]}


def owner(breakdown, kind, name):
    (found,) = [at for at in breakdown["owners"] if (at["kind"], at["path"]) == (kind, [name])]
    return found


@pytest.mark.parametrize(
    "scenario", ["converts_a_file", "discards_pages", "frees_small_blocks", "unmaps_small_segments"]
)
def test_the_peak_is_the_kernels_and_is_itemised(scenario):
    process, kernel = capture(scenario)
    assert process["peak_rss_bytes"] == pytest.approx(kernel["VmHWM"], rel=0.01)
    assert process["peak_rss_is_final"]
    assert process["resident"]["near_peak"]["rss_bytes"] > 0.9 * kernel["VmHWM"]
    assert memspy("report", "out").stdout.split("\n", 1)[1].split()[:2] == ["Peak", "RSS"]


def test_the_peak_is_itemised_when_the_budget_is_used_up():
    process, kernel = capture("gathers_beside_temporaries", MEMSPY_BUDGET="0")
    assert process["resident"]["near_peak"]["live_bytes"] > 0.9 * kernel["VmHWM"]


def test_pages_that_the_heaps_own_peak_needed_get_no_advice():
    process, _ = capture("drains_a_queue")
    assert process["resident"]["near_peak"]["retained_bytes"] == mib(70_000 * 2016 / MIB, within=2)
    assert "retained_memory" not in said(process, "advice")


def test_a_file_that_causes_the_peak_is_named():
    peak = capture("converts_a_file")[0]["resident"]["near_peak"]
    assert peak["live_bytes"] == mib(48)
    assert peak["files"][0]["resident_bytes"] == 96 * MIB


def test_a_new_program_does_not_inherit_the_peak():
    process, kernel = capture("execs_when_large")
    assert process["peak_rss_bytes"] == pytest.approx(kernel["VmHWM"], abs=2 * MIB)
    assert kernel["VmHWM"] < 20 * MIB


def test_a_kill_leaves_a_lower_bound():
    process, kernel = capture("killed", status=-9)
    assert process["peak_rss_bytes"] == pytest.approx(kernel["VmHWM"], rel=0.02)
    assert not process["peak_rss_is_final"]
    assert "Peak RSS at least" in memspy("report", "out").stdout
    memspy("check", "--max-rss", "50M", "out", status=1)
    memspy("check", "--max-rss", "1G", "out", status=2)


def test_peak_rss_in_check_diff_and_the_exports():
    small, _ = capture("small", folder="small")
    large, _ = capture("discards_pages", folder="large")
    assert "Over budget" in memspy("check", "--max-rss", "64M", "large", status=1).stdout
    memspy("check", "--max-rss", "64M", "small")
    assert re.search(r"Peak RSS: \+[\d.]+ MiB", memspy("diff", "small", "large").stdout)
    change = large["peak_rss_bytes"] - small["peak_rss_bytes"]
    assert str(change) in memspy("diff", "--json", "small", "large").stdout
    for form in ("prometheus", "trace"):
        exported = memspy("export", "--format", form, "large").stdout
        assert re.search(rf"peak_rss_bytes.* {large['peak_rss_bytes']}\b", exported)


def test_written_pages_of_a_file():
    process, kernel = capture("writes_weights")
    now = process["resident"]["now"]
    assert now["written_file_bytes"] == 40 * MIB == pytest.approx(kernel["RssAnon"], abs=2 * MIB)
    assert now["file_bytes"] == mib(64, within=4)
    written = owner(now, "written_file", "model.safetensors")
    assert pick(written, "resident_bytes", "line") == (40 * MIB, MAP_LINE)
    notes = said(process, "notes")
    assert f"whole_process.c:{MAP_LINE}" in notes["written_file_pages"]
    assert "drop" not in notes["mapped_weights"]


def test_kept_batches_are_shared_memory():
    process, kernel = capture("keeps_batches", 1)
    now = process["resident"]["now"]
    assert now["shared_memory_bytes"] == 80 * MIB == pytest.approx(kernel["RssShmem"], abs=MIB)
    assert pick(owner(now, "shared_memory", "batch"), "count", "line") == (40, MAP_LINE)
    assert f"whole_process.c:{MAP_LINE}" in said(process, "advice")["shared_memory"]
    assert "DataLoader" not in said(process, "advice")["shared_memory"]  # it runs no PyTorch


def test_kept_batches_that_this_process_never_touched():
    process, _ = capture("keeps_batches", 0)
    assert space(process, "shared")["peak_bytes"] == 80 * MIB
    assert "80.0 MiB" in said(process, "advice")["shared_memory"]


def test_each_kind_of_shared_memory_is_counted_once():
    process, kernel = capture("each_kind_of_sharing")
    shared, now = space(process, "shared"), process["resident"]["now"]
    assert pick(op(shared, "named"), "live_bytes", "peak_bytes") == (6 * MIB, 8 * MIB)
    assert pick(op(shared, "system v"), "live_bytes", "peak_bytes") == (5 * MIB, 10 * MIB)
    assert space(process, "mmap")["live_bytes"] == 4 * MIB
    assert pick(now, "shared_memory_bytes", "mmap_bytes") == (11 * MIB, 4 * MIB)
    assert kernel["RssShmem"] == mib(15)
    assert process["advice"] == []


def test_address_space_is_ranked_by_what_is_resident():
    process, _ = capture("reserves")
    assert op(space(process, "mmap"), "arena")["untouched_bytes"] == mib(1024 - 30, within=4)
    assert op(space(process), "replay")["untouched_bytes"] == mib(512 - 20, within=4)
    assert op(space(process), "weights")["untouched_bytes"] == 0
    assert owner(process["resident"]["now"], "blocks", "replay")["resident_bytes"] == mib(20, 4)
    text = memspy("report", "--by", "op", "out").stdout
    first_words = [line.split()[0] for line in text.split("\n") if line.strip()]
    assert first_words.index("weights") < first_words.index("replay")
    assert first_words.index("table") < first_words.index("arena")


def test_pss_and_private_bytes_of_a_forked_worker():
    process, kernel = capture("shares_with_a_child")
    now = process["resident"]["now"]
    assert now["pss_bytes"] == pytest.approx(kernel["Pss"], abs=2 * MIB)
    assert now["pss_bytes"] == mib(54, within=6)
    private = kernel["Private_Clean"] + kernel["Private_Dirty"]
    assert now["private_bytes"] == pytest.approx(private, abs=2 * MIB)


@pytest.mark.parametrize(
    ("name", "start", "label"),
    [
        ("hub/models--acme--tiny-llm/blobs/0f3a", b"PK", "acme/tiny-llm"),
        ("blobs/sha256-0f3a", b"GGUF", "sha256-0f3a"),
        ("store/0f3a", struct.pack("<Q", 80) + b'{"weight":', "0f3a"),
        ("store/index", b"not a model", None),
    ],
)
def test_weights_behind_a_link_are_recognised(name, start, label):
    Path(name).parent.mkdir(parents=True)
    Path(name).write_bytes(start.ljust(2 * MIB))
    Path("link").symlink_to(name)
    note = said(capture("maps", "link")[0], "notes").get("mapped_weights")
    assert f"2.0 MiB of {label}." in note if label else note is None


def test_a_line_has_one_label_in_advice_and_in_tables():
    Path("loader").mkdir()
    Path("loader/__init__.py").write_text(
        "import mmap, os\n"
        "def keep(name):\n"
        "    os.ftruncate(fd := os.memfd_create(name), 2 << 20)\n"
        "    return mmap.mmap(fd, 2 << 20)\n"
    )
    Path("main.py").write_text("import loader\nkept = [loader.keep(str(i)) for i in range(40)]\n")
    text = " ".join(memspy("run", "--full", "--", sys.executable, "main.py").stderr.split())
    assert "most of it by loader/__init__.py:4." in text
    assert "loader/__init__.py:4 return mmap.mmap(" in text
