"""Reading a JSON report back."""

import gzip
import json
import random
import sys
from pathlib import Path

import pytest
from scripted import record

from harness import LIBRARY, MIB, build, memspy, run, run_watched

CONTRACT = """
format processes pid command host rank state spaces name live_bytes live_blocks peak_bytes
peak_error_bytes total_bytes allocs frees failures mean_block_bytes live_over_peak frees_over_allocs
ops path library at_peak_bytes size_classes limit_bytes total_blocks used_blocks free_blocks
requested_bytes pool_model internal external overall free_bytes largest_free_bytes holes
reserved_bytes count timings calls total_ns min_ns mean_ns max_ns kernels launches block_size
grid_size theoretical_occupancy achieved_occupancy efficiency bandwidth_use flops_per_byte resident
now near_peak growth space bytes_per_step advice id text warnings rss_bytes rounding_bytes
stranded_bytes retained_bytes mmap_bytes file_bytes static_bytes memspy_bytes unexplained_bytes
stranded_by
"""


def as_reals(text):
    return json.dumps(json.loads(text, parse_int=lambda n: float(n) if len(n) < 15 else int(n)))


SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    "reals": lambda text: as_reals(text).encode(),
    "unknown keys": lambda text: text.replace('"pid"', '"note": [1], "pid"').encode(),
}
DAMAGE = {
    "empty": lambda text: b" \n",
    "truncated": lambda text: text[: len(text) // 2].encode(),
    "line 2": lambda text: text.replace('"pid":', '"pid"').encode(),
    "duplicate": lambda text: text.replace('"pid"', '"pid": 1, "pid"').encode(),
    "newer": lambda text: text.replace('"format": 1', '"format": 2').encode(),
    "not a memspy report": lambda text: b'{"name": "package"}',
    "neither": lambda text: b"<html>",
    "text report": lambda text: memspy("report", "out").stdout.encode(),
    "compressed": lambda text: gzip.compress(text.encode()),
    "spaces[0].peak_bytes is missing": lambda text: text.replace("peak_bytes", "p", 1).encode(),
    "0 or more": lambda text: text.replace('"peak_bytes": ', '"peak_bytes": -', 1).encode(),
    "state should be": lambda text: text.replace('"exited"', '"done"').encode(),
    "depth": lambda text: b"[" * 100_000,
}


@pytest.fixture
def saved():
    words = [f'+é/"q"\\\t={MIB}', f"+={MIB}", "@kv/a=4096", "step", "*12", f"+huge={1 << 60}"]
    record("out", *words, "thread", MEMSPY_DISABLE="nvtx")
    text = memspy("report", "--json", "out").stdout
    Path("saved.json").write_text(text)
    return text


@pytest.mark.parametrize("form", ["--json", "--html", "--all", "--tree"])
def test_it_gives_what_the_captures_give(saved, form):
    assert memspy("report", form, "saved.json").stdout == memspy("report", form, "out").stdout


@pytest.mark.parametrize("scenario", ["failure", "killed", "forked", "reset"])
def test_holes_forks_deaths_and_resets_come_back(scenario):
    program = build(Path(__file__).parents[1] / "features/resident/programs/holes.c")
    run_watched([program, scenario], status=None, MEMSPY_CAPTURE="out")
    memspy("report", "--json", "-o", "saved.json", "out")
    for form in ("--json", "--all"):
        assert memspy("report", form, "saved.json").stdout == memspy("report", form, "out").stdout


def test_it_reads_stdin(saved):
    assert memspy("report", "--json", "-", stdin=saved).stdout == saved


@pytest.mark.parametrize("form", SAVED_AS)
def test_an_edited_report_reads_the_same(saved, form):
    Path("edited.txt").write_bytes(SAVED_AS[form](saved))
    assert memspy("report", "--json", "edited.txt").stdout == saved


def test_the_first_released_keys_are_enough(saved):
    keys = set(CONTRACT.split())
    old = json.loads(saved, object_hook=lambda item: {k: item[k] for k in item.keys() & keys})
    Path("old.json").write_text(json.dumps(old))
    assert "heap peaked at 24.0 MiB (+/- 256.0 KiB); " in memspy("report", "old.json").stdout
    memspy("check", "--baseline", "old.json", "out")
    again = memspy("report", "--json", "old.json").stdout
    assert json.loads(again)["processes"][0]["spaces"][0]["peak_ns"] is None
    assert memspy("report", "--json", "-", stdin=again).stdout == again


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_report_gets_one_line(saved, cause):
    Path("bad.json").write_bytes(DAMAGE[cause](saved))
    result = memspy("report", "bad.json", status=2)
    (line,) = result.stderr.splitlines()
    assert "bad.json" in line
    assert cause in line
    assert result.stdout == ""


def places(value, way=""):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key, f"{way}.{key}"
        if isinstance(value[key], (dict, list)):
            yield from places(value[key], f"{way}.{key}")


def test_no_value_in_any_place_crashes_a_command(saved):
    report = json.loads(saved)
    commands = [["report", "--tree"], ["diff", "out"], ["check", "--baseline=out"], ["report"]]
    for parent, key, way in list(places(report)):
        choose = random.Random(way)  # which other places there are depends on timing
        kept = parent[key]
        parent[key] = choose.choice([None, 0, 2**63 - 1, -1, "", [], {}, [None], 0.5])
        result = memspy(*choose.choice(commands), "-", stdin=json.dumps(report), status=None)
        assert result.status in (0, 1, 2), (way, parent[key])
        parent[key] = kept


def test_a_report_without_any_space_opens_in_every_command():
    source = f"import ctypes; ctypes.CDLL({str(LIBRARY)!r}).memspy_op_time(b'timed', 5)"
    run([sys.executable, "-c", source], MEMSPY_REPORT="unwatched.json")
    assert memspy("report", "--json", "unwatched.json").stdout == Path("unwatched.json").read_text()
    assert "timed" in memspy("report", "--tree", "unwatched.json").stdout
    assert "timed" in memspy("report", "--html", "unwatched.json").stdout
    memspy("diff", "unwatched.json", "unwatched.json")
    memspy("check", "--max-peak", "1G", "unwatched.json", status=2)
    memspy("export", "--format", "folded", "unwatched.json", status=2)
    for form in ("trace", "prometheus"):
        assert memspy("export", "--format", form, "unwatched.json").stdout


def test_an_exit_report_with_stacks_may_have_its_spaces_filtered_out():
    record("out", f"+={MIB}", MEMSPY_REPORT="exit.json")
    report = json.loads(Path("exit.json").read_text())
    (process,) = report["processes"]
    assert process["stacks"]["symbolised"]
    process["stacks"]["symbolised"] = False  # as in the exit reports of earlier releases
    process["spaces"] = []
    assert "exited" in memspy("report", "-", stdin=json.dumps(report)).stdout


@pytest.mark.parametrize(("ns", "shown"), [(765_200, "0.00"), (38_100_000, "0.03"), (15e8, "1.5")])
def test_a_peaks_time_is_shown_no_finer_than_it_is_measured(ns, shown):
    report = json.loads(memspy("report", "--json", record("out", f"+a={MIB}")).stdout)
    report["processes"][0]["spaces"][0]["peak_ns"] = int(ns)
    assert f" at {shown} s; " in memspy("report", "-", stdin=json.dumps(report)).stdout


@pytest.mark.parametrize("end", ["nu", "1.", "-", '"a'])
def test_a_report_that_is_cut_inside_a_token_is_truncated(end):
    assert "truncated" in memspy("report", "-", stdin='{"format": ' + end, status=2).stderr
