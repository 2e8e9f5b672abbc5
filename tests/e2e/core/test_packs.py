"""A crowd of helpers shares one file, and loses nothing by it."""

import json
from pathlib import Path

import pytest

from harness import KIB, MIB, build, captured, memspy, run, run_watched, space

SOURCE = Path(__file__).parents[1] / "programs/helpers.c"
CROWD = 60


def record(case):
    run_watched([build(SOURCE), case], MEMSPY_CAPTURE="out", MEMSPY_REPORT="off")
    (pack,) = Path("out").glob("*.helpers.memspy")
    return pack


def in_role(role):
    return [
        each
        for each in captured("out")
        if len(words := each["command"].split()) == 3 and words[1] == role
    ]


def has_own_file(process):
    return any(Path("out").glob(f"*-{process['pid']}-*.memspy"))


def test_every_helper_keeps_its_figures_and_its_ending():
    record("last")
    helpers = in_role("helper")
    assert sorted(space(each)["peak_bytes"] for each in helpers) == [1000 + n for n in range(CROWD)]
    assert {(each["state"], each["ending"]["exit_code"]) for each in helpers} == {("exited", 7)}
    assert len(captured("out")) == 1 + CROWD + 1
    assert not has_own_file(*in_role("last"))
    assert "over" in memspy("check", "--max-peak", "4999", "out", status=1).stdout.lower()


def test_a_helper_takes_less_than_a_block_of_disk():
    """3,000 of them then fit into 10 MiB."""
    count = 300
    memspy("run", "-o", "out", "--", "sh", "-c", f"for i in $(seq {count}); do (date); done")
    (pack,) = Path("out").glob("*.helpers.memspy")
    assert pack.stat().st_size / count < 2.5 * KIB
    assert int(run(["du", "-sk", "out"]).stdout.split()[0]) * KIB < 2.5 * MIB
    assert sum(each["command"] == "date" for each in captured("out")) == count


def test_a_large_process_keeps_its_file():
    record("large")
    assert has_own_file(*in_role("large"))


@pytest.mark.parametrize(
    ("case", "state"), [("kill", "died"), ("no_exec_kill", "died"), ("no_exec", "exited")]
)
def test_a_kill_or_a_failed_exec_loses_nothing(case, state):
    record(case)
    (process,) = in_role(case)
    assert (process["state"], space(process)["peak_bytes"]) == (state, 5000)


def test_a_write_that_was_cut_short_loses_nothing():
    pack = record("no_exec_kill")
    expected = captured("out")
    data = pack.read_bytes()
    last = data.rindex(b"MEMSPYP\n")  # of the process that has its file back
    for length in (3, 12, 30, 100):
        pack.write_bytes(data[: last + length])
        assert captured("out") == expected
        pack.write_bytes(data[last : last + length] + data)
        assert captured("out") == expected


def test_a_damaged_entry_is_no_all_clear():
    pack = record("last")
    data = bytearray(pack.read_bytes())
    data[-5] ^= 1
    pack.write_bytes(data)
    assert "is damaged" in memspy("check", "--max-peak", "1G", "out", status=2).stderr


def test_a_pack_opens_by_itself():
    found = json.loads(memspy("report", "--json", record("last")).stdout)["processes"]
    assert space(found[-1])["peak_bytes"] == 5000


def test_a_link_planted_at_the_packs_name_is_not_followed():
    Path("victim").write_text("precious")
    plant = 'for pack in out/*.helpers.memspy; do ln -sf ../victim "$pack"; done'
    crowd = "for i in $(seq 20); do /bin/true; done"
    run_watched(["sh", "-c", f"{crowd}; {plant}; {crowd}"], MEMSPY_CAPTURE="out")
    assert Path("victim").read_text() == "precious"
    assert len(list(Path("out").iterdir())) > 35
