"""A chain shows a key or an attribute's name only if the source has it. All secrets are made up."""

from pathlib import Path

import pytest

from harness import captured, memspy

KEYED = Path(__file__).parent / "programs/keyed.py"
DATA = "sk_MADEUP_918273645"


def record(python, *arguments):
    result = memspy("run", "-o", "out", "--", python, *arguments, DATA=DATA)
    written = result.stderr.encode() + b"".join(path.read_bytes() for path in Path("out").iterdir())
    assert b"MADEUP" not in written
    assert b"918273645" not in written
    (process,) = captured("out")
    return process


def chain(python, *arguments):
    (leak,) = record(python, *arguments)["leaks"]
    return leak["kept_by"]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("text", "under(): table[*][*]"),
        ("interned", "under(): table[*][*]"),
        ("in_a_tuple", "under(): table[*][*]"),
        ("as_bytes", "under(): table[*][*]"),
        ("number", "under(): table[*][*]"),
        ("word_of_a_library", "under(): table[*][*]"),
        ("attribute", "attribute(): holder.*[*]"),
        ("namespace", "namespace(): space.*[*]"),
        ("global_name", "__main__.*[*]"),
        ("parsed", "parsed(): reply['by user'][*]['history'][*]"),
        ("library_attribute", "library_attribute(): log.filters[*]"),
    ],
)
def test_data_is_a_star_and_the_source_is_readable(python, case, expected):
    assert chain(python, KEYED, case) == expected


def test_a_cycle_shows_no_data(python):
    process = record(python, KEYED, "cycles")
    if any("free-threaded" in each for each in process["attached"]):
        pytest.skip("garbage is not found there")
    assert any("Holder.table -> dict[*]" in each["text"] for each in process["advice"])


def test_a_literal_of_code_that_has_been_freed_is_readable(python):
    Path("shelves.py").write_text('SHELVES = {"top shelf": []}\n')
    Path("main.py").write_text(
        "import memspy, shelves\n"
        "for _ in range(40):\n"
        "    next(iter(shelves.SHELVES.values())).append(bytes(1 << 18))\n"
        "    memspy.step()\n"
    )
    assert chain(python, "main.py") == "shelves.SHELVES['top shelf'][*]"
