"""memspy diff."""

import json

import pytest
from scripted import record, script, table

from harness import MIB, memspy


@pytest.fixture
def runs():
    old = record("old", f"+same={MIB}", f"+grows={MIB}", f"+shrinks={8 * MIB}", "+gone=100")
    new = record("new", f"+same={MIB}", f"+grows={11 * MIB}", f"+shrinks={4 * MIB}", "+fresh=200")
    return old, new


def test_the_largest_change_comes_first(runs):
    text = memspy("diff", *runs).stdout
    assert "heap: peak +6.0 MiB (+60.0%), from 10.0 MiB to 16.0 MiB" in text
    assert [row[:4] for row in table(text, "Changes")] == [
        ["grows", "+10.0 MiB", "1.0 MiB", "11.0 MiB"],
        ["shrinks", "-4.0 MiB", "8.0 MiB", "4.0 MiB"],
        ["fresh", "+200 B", "-", "200 B"],
        ["gone", "-100 B", "100 B", "-"],
    ]
    rest = table(memspy("diff", "-n", "1", *runs).stdout, "Changes")[1]
    assert rest[:2] == ["3 more", "-4.0 MiB"]


def test_a_side_is_a_capture_a_folder_or_json(runs):
    memspy("report", "--json", "-o", "old.json", "old")
    expected = memspy("diff", *runs).stdout
    assert memspy("diff", "old", "new").stdout == expected
    assert memspy("diff", "old.json", "new").stdout == expected


def test_json_holds_exact_changes(runs):
    (pair,) = json.loads(memspy("diff", "--json", "--space=heap", *runs).stdout)["changes"]
    (heap,) = pair["spaces"]
    assert heap["peak_bytes"]["change"] == 6 * MIB + 100
    assert sum(op["at_peak_bytes"]["change"] for op in heap["ops"]) == 6 * MIB + 100
    assert heap["ops"][0]["path"] == ["grows"]


def test_no_change(runs):
    assert "heap: no change" in memspy("diff", "old", "old").stdout


def test_churn_shows_though_the_peak_is_the_same():
    record("old", "~churn=10", "+big=1000")
    record("new", "~churn=10", "*50", "+big=1000")
    (row,) = table(memspy("diff", "--sort", "allocs", "old", "new").stdout, "Changes")
    assert row[:4] == ["churn", "+49", "1", "50"]


def test_a_space_on_one_side(runs):
    record("pooled", f"@kv/a={MIB}")
    assert "pool:kv: only in the new run" in memspy("diff", "old", "pooled").stdout
    assert "pool:kv: only in the old run" in memspy("diff", "pooled", "old").stdout


def test_a_change_within_the_error_is_called_so():
    record("old", f"+a={MIB}", "thread")
    record("new", f"+a={MIB + 5000}", "thread")
    assert "within the error" in memspy("diff", "old", "new").stdout


def test_jobs_are_compared_rank_by_rank():
    for rank, (old, new) in enumerate([(9, 9), (1, 4)]):
        record("old", f"+a={old * MIB}", RANK=rank)
        record("new", f"+a={new * MIB}", RANK=rank)
    text = memspy("diff", "old", "new").stdout
    rows = table(text, "Largest change")
    assert [row[:3] for row in rows] == [["rank 0", "heap", "0"], ["rank 1", "heap", "+3.0 MiB"]]
    assert "from 1.0 MiB to 4.0 MiB" in text
    assert "no change" in memspy("diff", "--rank", "0", "old", "new").stdout


@pytest.mark.parametrize("arguments", [["old"], ["old", "missing"], ["--space=x", "old", "new"]])
def test_trouble_gets_one_line(runs, arguments):
    result = memspy("diff", *arguments, status=2)
    assert (len(result.stderr.splitlines()), result.stdout) == (1, "")


def run_shell(folder, line, status):
    memspy("run", "-o", folder, "--", "sh", "-c", line, script(), status=status)


@pytest.mark.parametrize(
    ("line", "status", "what"),
    [
        ('exec "$0" +a=1000 kill', -9, "was killed (SIGKILL)"),
        ('"$0" +a=1000 kill; true', 0, "was killed (SIGKILL)"),
        ('"$0" +a=1000; exit 3', 3, "failed (exit 3)"),
        ('"$0" +a=1000; exec env -i sh -c "exit 3"', 3, "failed (exit 3)"),
    ],
)
def test_a_run_that_failed_is_named_first(line, status, what):
    run_shell("good", f'"$0" +a={20 * MIB}; true', 0)
    run_shell("bad", line, status)
    memspy("report", "-o", "bad.json", "bad")
    for side, sides in (("new", ["good", "bad"]), ("old", ["bad.json", "good"])):
        assert memspy("diff", *sides).stdout.startswith(f"memspy: the {side} run {what}\n")
        found = json.loads(memspy("diff", "--json", *sides).stdout)
        assert list(found) == ["format", "failures", "changes"]
        assert [each["text"] for each in found["failures"]] == [f"The {side} run {what}."]


def test_a_kill_that_nobody_saw_is_named_first():
    text = memspy("diff", record("old", "+a=9000"), record("new", "+a=1000", "kill")).stdout
    assert text.startswith("memspy: the new run was killed or crashed\n")


def test_a_helper_that_failed_is_no_failure_of_the_run():
    for folder in ("old", "new"):
        run_shell(folder, '/bin/false; yes | head -1; "$0" +a=1000; true', 0)
    assert memspy("diff", "old", "new").stdout.startswith("memspy: what changed\n")
    assert json.loads(memspy("diff", "--json", "old", "new").stdout)["failures"] == []
