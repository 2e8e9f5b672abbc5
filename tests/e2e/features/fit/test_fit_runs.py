"""The size that memspy fit names is run without memspy, and the kernel gives its peak."""

import json
from pathlib import Path

import pytest
from scripted import flowed

from harness import CLI, KIB, MIB, build, memspy, pick, run

LIMIT = 100 * MIB


@pytest.fixture
def touched():
    return build(Path(__file__).parent / "programs/touched.c")


def real_peak(program, size, kind):
    return int(run([program, size, kind]).stdout) * KIB


def tried(program, kind, *options, sizes="2,4", limit=LIMIT):
    words = [f"--limit={limit}", *options, "--try", sizes, "--", program, "{}", kind]
    return memspy("fit", *words).stdout


def answer_to(program, kind, *options, **more):
    return json.loads(tried(program, kind, "--json", *options, **more))


def outcomes(answer):
    return {check["at"]: check["outcome"] for check in answer["checks"]}


@pytest.mark.parametrize(("kind", "sizes"), [("holes", "4,8"), ("nodes", "20000,40000")])
def test_a_size_that_was_not_run_is_safe(touched, kind, sizes):
    answer = answer_to(touched, kind, "--no-confirm", sizes=sizes)
    assert (answer["confirmed"], answer["checks"]) == (False, [])
    assert 0.6 * LIMIT < real_peak(touched, answer["largest"], kind) <= LIMIT
    assert real_peak(touched, answer["up_to"], kind) > LIMIT
    assert answer["at_largest"]["total_bytes"] + answer["margin_bytes"] <= LIMIT


def test_a_size_that_was_run_has_that_runs_phase_and_role(touched):
    answer = answer_to(touched, "turns")
    assert answer["confirmed"]
    assert pick(answer["at_largest"], "phase", "role") == ("backward", "gradients")


def test_try_confirms_a_size_near_the_limit(touched):
    answer = answer_to(touched, "holes", sizes="4,8")
    assert answer["confirmed"]
    assert outcomes(answer)[answer["largest"]] == "fits"
    assert 0.8 * LIMIT < real_peak(touched, answer["largest"], "holes") <= LIMIT


def test_a_run_that_needs_less_than_a_smaller_one_widens_the_margin_and_ends_no_search(touched):
    answer = answer_to(touched, "dips")
    assert answer["margin_bytes"] > 20 * MIB
    assert 0.6 * LIMIT < real_peak(touched, answer["largest"], "dips") <= LIMIT - 20 * MIB


def test_a_size_that_changes_nothing_is_pointed_out(touched):
    assert "Check that {} sets the size." in flowed(tried(touched, "flat"))


def test_a_run_that_passes_the_limit_is_stopped(touched):
    """Beyond 50 the program never ends by itself."""
    answer = answer_to(touched, "cliff")
    assert 47 <= answer["largest"] <= 50
    assert {each for at, each in outcomes(answer).items() if at > 50} == {"too_large"}


def test_a_size_that_fails_for_another_reason_is_not_named(touched):
    text = flowed(tried(touched, "picky"))
    assert 47 <= int(text.split()[1]) <= 50
    assert "failed with exit status 3, though memory was not seen to run out" in text


def test_nothing_is_run_that_the_machine_has_no_room_for(touched):
    text = flowed(tried(touched, "picky", limit="1000T"))
    assert "It was not run to confirm that, since this machine has" in text
    assert text.count(" run ") == 3  # that sentence, and a row for each size that was named


def test_a_run_is_stopped_when_the_machine_runs_short(touched):
    """A file of the test's own stands in for /proc/meminfo."""
    Path("meminfo").write_text("MemAvailable: 9000000 kB\nMemTotal: 9900000 kB\n")
    mount = 'mount --bind meminfo /proc/meminfo && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if run([*private, "true"], status=None).status != 0:
        pytest.skip("cannot mount a file in private")
    words = ["fit", "--json", f"--limit={LIMIT}", "--try=2,4", "--", touched, "{}", "short"]
    answer = json.loads(run([*private, CLI, *words]).stdout)
    assert outcomes(answer) == {answer["largest"]: "no_room"}
    assert not answer["confirmed"]


def test_the_highest_step_decides_and_is_named_first(touched):
    lines = tried(touched, "spike", "--steps=all").splitlines()
    assert 0.85 * LIMIT < real_peak(touched, lines[0].split()[1], "spike") <= LIMIT
    assert "step 6 needed 12.0 MiB more" in flowed("\n".join(lines[:4]))


def test_try_goes_further_if_the_sizes_are_too_close(touched):
    answer = answer_to(touched, "nodes", "--no-confirm", sizes="1000,2000")
    assert [each["at"] for each in answer["runs"]] == [1000, 2000, 16000]
