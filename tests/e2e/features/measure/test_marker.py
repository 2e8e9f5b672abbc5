"""The marker limit_memory, in a pytest of its own."""

import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomllib

from harness import CLI, LIBRARY, ROOT, run

PROGRAMS = Path(__file__).parent / "programs"
WATCHED = [CLI, "run", "--"]
ONE_OF_EACH = """
import pytest
pytestmark = pytest.mark.limit_memory("20 MiB")
def test_over(): bytes(30 << 20)
def test_within(): bytes(10 << 20)
"""


def run_pytest(folder, launcher=(), *arguments, **env):
    """Gives each test's element of the JUnit report, by name."""
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--junitxml=out.xml", *arguments]
    result = run(["env", "-C", folder, *launcher, *command], status=None, **env)
    assert result.status in (0, 1), result.stdout + result.stderr
    return {
        each.get("name"): each for each in ElementTree.parse(folder / "out.xml").iter("testcase")
    }


def outcome(test):
    words = {"failure": "fails", "error": "errs", "skipped": "xfails"}
    return next((words[each.tag] for each in test if each.tag in words), "passes")


def outcomes(tests):
    return {name: outcome(test) for name, test in tests.items()}


def failures(tests, prefix):
    return [test.findtext("failure") for name, test in tests.items() if name.startswith(prefix)]


def install(folder, name, module):
    """Leaves what pip would for a plugin's entry point."""
    info = folder / f"site/{name}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")


@pytest.fixture
def installed(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["pytest11"].items()
    install(tmp_path, name, module)
    Path("test_two.py").write_text(ONE_OF_EACH)
    return {"PYTHONPATH": f"{tmp_path}/site:{ROOT}/src/python"}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """Nothing is installed, and `import memspy` would find a folder of captures."""
    folder = tmp_path_factory.mktemp("limited")
    shutil.copy(PROGRAMS / "limited.py", folder / "test_limited.py")
    return run_pytest(folder, [CLI, "run", "-o", "memspy", "--"], PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)


def test_each_test_ends_as_its_name_says(limited):
    assert len(limited) == 28
    assert outcomes(limited) == {name: name.split("_")[1] for name in limited}
    assert "KeyError" in failures(limited, "test_fails_by_itself")[0]


def test_a_failure_names_the_lines(limited):
    (text,) = failures(limited, "test_fails_below_the_earlier_peak")
    first, *lines = text.splitlines()
    assert re.fullmatch(
        r"limit_memory: host peaked 35\.\d MiB above its start, 15\.\d MiB over the limit of "
        r"20\.0 MiB\.",
        first,
    )
    assert [line.split(None, 3) for line in lines] == [
        ["30.0", "MiB", "test_limited.py:12", "return bytes(30 * MIB)"],
        ["5.0", "MiB", "test_limited.py:21", "small = bytes(5 * MIB)"],
    ]


def test_sizes_are_read_as_people_type_them_or_refused(limited):
    assert all("the limit of 1.5 MiB" in text for text in failures(limited, "test_fails_at_a_size"))
    assert all("is not a size" in text for text in failures(limited, "test_fails_at_no_size"))
    assert 'write limit_memory("200 MiB")' in failures(limited, "test_fails_with_no_limit")[0]
    assert "no space called 'torch:cuda:0'" in failures(limited, "test_fails_without_that")[0]


@pytest.mark.parametrize(
    ("launcher", "arguments"),
    [(WATCHED, []), (WATCHED, ["-n1"]), (["env", f"LD_PRELOAD={LIBRARY}"], [])],
    ids=["run", "xdist", "preloaded"],
)
def test_the_entry_point_loads_it(tmp_path, installed, launcher, arguments):
    tests = run_pytest(tmp_path, launcher, "-Werror", *arguments, **installed)
    assert outcomes(tests) == {"test_over": "fails", "test_within": "passes"}
    assert "test_two.py:4" in failures(tests, "test_over")[0]


def test_unwatched_it_fails_and_says_how_to_start(tmp_path, installed):
    texts = failures(run_pytest(tmp_path, **installed), "test")
    assert ["memspy run -- pytest" in text for text in texts] == [True, True]


@pytest.mark.parametrize("watched", [True, False])
def test_beside_memray_each_marker_is_checked_by_one_of_the_two(tmp_path, installed, watched):
    install(tmp_path, "memray", "memray_double")
    shutil.copy(PROGRAMS / "memray_double.py", "site")
    Path("test_more.py").write_text(
        "from pytest import mark\n"
        "@mark.limit_memory('20 MB')\ndef test_either(): bytes(30 << 20)\n"
        "@mark.limit_memory('20 MB', current_thread_only=True)\ndef test_theirs(): pass\n"
    )
    tests = run_pytest(tmp_path, WATCHED if watched else [], "-m", "limit_memory", **installed)
    by_memray = {name for name, test in tests.items() if test.find("properties") is not None}
    failed = {name for name in tests if "limit_memory: " in (tests[name].findtext("failure") or "")}
    if watched:
        assert (by_memray, failed) == ({"test_theirs"}, {"test_over", "test_either"})
    else:
        assert (by_memray, failed) == ({"test_theirs", "test_either"}, {"test_over", "test_within"})


IMPORTS = """
import pytest

@pytest.mark.limit_memory("8 MiB")
def test_passes_though_its_import_takes_more():
    import heavy

@pytest.mark.limit_memory("8 MiB")
def test_fails_by_its_own_small_blocks_after_an_import():
    import heavy_too
    [bytes(1000) for _ in range(10_000)]

@pytest.mark.limit_memory("8 MiB")
def test_fails_by_what_it_freed_before_an_import():
    bytes(10 << 20)
    import heavy_again
"""


def test_imports_are_not_charged(tmp_path):
    """Each takes about 50 MiB: in one block, in small ones, and in Python's objects."""
    Path("site-packages").mkdir()
    for name in "heavy", "heavy_too", "heavy_again":
        Path(f"site-packages/{name}.py").write_text(
            "kept = bytes(20 << 20), [(bytes(1000), bytes(400)) for _ in range(20_000)]"
        )
    Path("test_imports.py").write_text(IMPORTS)
    tests = run_pytest(tmp_path, WATCHED, PYTHONPATH=tmp_path / "site-packages")
    assert outcomes(tests) == {name: name.split("_")[1] for name in tests}
    peaks = [re.search(r"peaked (\S+) MiB", text)[1] for text in failures(tests, "test_fails")]
    assert list(map(float, peaks)) == pytest.approx([10_000 * 1041 / 2**20, 10], abs=0.3)
