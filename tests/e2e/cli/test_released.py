"""What release 2f2414d saved must always open, whole. Never regenerate those files.

Each run has a folder with its captures and its job file, and the JSON that the release made of it.
"""

import json
import re

import pytest

from harness import MIB, ROOT, memspy, op, pick, records, space

FIXTURES = ROOT / "tests/fixtures-2f2414d"
RUNS = ["training", "leak", "garbage", "tags", "job", "kernels", "gpu"]
PINS = (ROOT / "src/released.c").read_text()
PINNED_TYPES = dict(re.findall(r"^TYPE\((\w+), (\d+)\);", PINS, re.MULTILINE))

# A later reader may conclude and word these anew, but keeps the keys.
CONCLUSIONS = {"advice", "notes", "warnings", "warning_ids"}
CONCLUSIONS |= {"leaks", "growth", "growth_unit", "growth_doubt"}
# These come from the sources and binaries, which were there only when the JSON was saved.
NAMES = {"file", "line", "function", "offset", "source", "inlined", "allocator_frames"}


def report(path):
    return json.loads(memspy("report", "--json", path).stdout)


def saved(run):
    return json.loads((FIXTURES / f"{run}.json").read_text())


def differences(found, expected, is_free, place=""):
    """A later release may add keys. Those for which is_free holds must only be there."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            if key in found and not is_free(key, expected):
                yield from differences(found[key], value, is_free, f"{place}.{key}")
            elif key not in found and key != "kinds":  # it is left out for the user's tags
                yield f"{place}.{key} is missing"
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, is_free, f"{place}[{index}]")
    elif found != expected:
        yield f"{place} is {found!r:.100}, not {expected!r:.100}"


def is_corrected(run, key):
    """The release took a user's tag with a dot for a layer."""
    return run == "tags" and key == "kinds"


def with_python_frames(document):
    """How many frames a native call has depends on its binary, so only Python's are compared."""
    for process in document["processes"]:
        frames = process.pop("frames")
        for each in process["spaces"]:
            for line in each["lines"]:
                line["stack"] = [frame for frame in line["stack"] if frame["python"]]
                for site in line["sites"]:
                    site["frames"] = [frames[at] for at in site["frames"] if frames[at]["python"]]
            for stack in (stack for row in each["ops"] for stack in row.get("stacks", [])):
                calls = [frame for frame in stack["frames"] if not frame["inlined"]]
                stack["frames"] = [pick(frame, "module", "offset") for frame in calls]
    return document


@pytest.mark.parametrize("run", RUNS)
def test_the_saved_json_opens_whole(run):
    found = report(FIXTURES / f"{run}.json")
    assert list(differences(found, saved(run), lambda key, _: is_corrected(run, key))) == []


@pytest.mark.parametrize("run", RUNS)
def test_the_captures_give_the_saved_figures(run):
    def is_free(key, owner):
        is_name = key == "source" or (key in NAMES and not owner.get("python"))
        return key in CONCLUSIONS or is_name or is_corrected(run, key)

    found, expected = with_python_frames(report(FIXTURES / run)), with_python_frames(saved(run))
    assert list(differences(found, expected, is_free)) == []


@pytest.mark.parametrize("suffix", ["", ".json"])
def test_the_figures_are_those_that_the_programs_asked_for(suffix):
    def first(run):
        return report(FIXTURES / f"{run}{suffix}")["processes"][0]

    assert op(space(first("tags")), "http.get")["live_bytes"] == 60 * MIB
    assert space(first("gpu"), "torch:cuda:0")["peak_bytes"] == 350 * MIB
    assert [leak["kept_by"] for leak in first("leak")["leaks"]] == ["__main__.server.answers[*]"]
    members = report(FIXTURES / f"job{suffix}")["job"]["members"]
    endings = [pick(member["ending"], "exit_code", "signal") for member in members]
    assert endings == [(0, None), (0, None), (None, 9), (3, None)]


@pytest.mark.parametrize("run", RUNS)
def test_every_section_is_written_as_text(run):
    command = saved(run)["processes"][0]["command"]
    for path in FIXTURES / run, FIXTURES / f"{run}.json":
        assert command in memspy("report", "--full", path).stdout


def test_every_declared_type_of_record_is_pinned():
    declared = set()
    for header in (ROOT / "src").rglob("*.h"):
        for members in re.findall(r"\benum\b[^;{]*\{([^}]*)\}", header.read_text()):
            declared |= set(re.findall(r"\bRECORD_(?!FIRST_|PADDING)\w+", members))
    assert declared == PINNED_TYPES.keys()
    assert declared == set(re.findall(r"\[(RECORD_\w+)\] = \d+", PINS))
    assert len(set(PINNED_TYPES.values())) == len(declared)


def test_the_fixtures_hold_every_type_of_the_release():
    types = set()
    for path in [*FIXTURES.glob("*/*.memspy"), *ROOT.glob("tests/fixtures/*.memspy")]:
        types |= {each.kind for each in records(path.read_bytes())}
    assert len(types - {0}) == 47
    assert types - {0} <= set(map(int, PINNED_TYPES.values()))
