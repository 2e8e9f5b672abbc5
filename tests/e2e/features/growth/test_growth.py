"""Growth and the timeline."""

import re
from pathlib import Path

import pytest

from harness import KIB, MIB, build, captured, pick, run_watched, space, watch


def command(shape, steps):
    flags = [] if steps else ["-DOWN_CLOCK"]
    return [build(Path(__file__).parent / "programs/growth.c", *flags), shape, steps]


@pytest.mark.parametrize(
    ("shape", "steps", "rate"),
    [
        ("leak", 10, 16 * KIB),
        ("leak", 33, 16 * KIB),
        ("leak", 40, 16 * KIB),
        ("leak", 1000, 16 * KIB),
        ("late", 24, 16 * KIB),
        ("every-third", 30, 16 * KIB),
        ("trickle", 100_000, 64),
    ],
)
def test_a_leak_is_named_with_its_rate(shape, steps, rate):
    process = watch(command(shape, steps))
    assert [pick(g, "space", "path", "bytes_per_second") for g in process["growth"]] == [
        ("heap", ["keeper"], None)
    ]
    leaking_steps = steps - steps // 4 if shape == "late" else steps
    found = pick(process["growth"][0], "bytes_per_step", "grown_bytes")
    assert found == (rate, rate * leaking_steps)
    (said,) = (a["text"] for a in process["advice"] + process["notes"] if a["id"] == "growth")
    assert re.match(r"growth\.c:\d+ leaks .* under keeper\.", said)


@pytest.mark.parametrize("shape", ["none", "cache", "fading"])
@pytest.mark.parametrize("steps", [0, 10, 30, 500])
def test_what_levels_off_is_no_leak(shape, steps):
    # A unit shows that the run was judged.
    found = pick(watch(command(shape, steps)), "growth", "leaks", "growth_doubt", "growth_unit")
    assert found == ([], [], None, "step" if steps else "second")


def test_growth_by_time_has_no_rate_per_step():
    (found,) = watch(command("leak", 0))["growth"]
    assert pick(found, "path", "bytes_per_step") == (["keeper"], None)
    assert found["bytes_per_second"] == pytest.approx(16 * KIB * 200, rel=0.02)
    # It is all freed at the end, perhaps some rounds after the last look.
    assert found["grown_bytes"] == pytest.approx(300 * 16 * KIB, rel=0.03)


def test_the_timeline_keeps_a_brief_peak_as_it_thins_out():
    process = watch(command("leak", 0))
    timeline = process["timeline"]
    series = {(s["space"], *(s["path"] or [])): s["bytes"] for s in timeline["series"]}
    heap = series[("heap",)]
    assert timeline["interval_ns"] > 1_000_000 and 128 < len(heap) <= 256
    # The spike comes in the 38th round, on top of what was kept and that round's temporary.
    peak = 64 * MIB + 38 * 16 * KIB + 1000 + 37 * 7919 % 100 * 1000
    assert max(heap) == space(process)["peak_bytes"] == peak
    assert 1 <= sum(level >= 64 * MIB for level in heap) <= 4
    assert heap.index(max(heap)) < len(heap) // 2
    assert max(heap[len(heap) // 2 :]) >= 290 * 16 * KIB
    assert 64 * MIB in series["heap", "spike"]
    assert max(filter(None, series[("rss",)])) > 300 * 16 * KIB


def test_a_capture_does_not_grow_with_the_steps():
    sizes = []
    for steps in (2000, 20_000):
        run_watched(command("none", steps), MEMSPY_CAPTURE=str(steps))
        assert captured(str(steps))[0]["steps"] == steps
        sizes.append(sum(file.stat().st_size for file in Path(str(steps)).iterdir()))
    assert sizes[0] == sizes[1]
