"""--help, --version, and the man page held against them."""

import re
from pathlib import Path

import pytest
from viewers import installed

from harness import BUILD, ROOT, memspy, run

MANUAL = ROOT / "docs/reference/memspy.1"
COMMANDS = ["run", "report", "top", "diff", "check", "fit", "export"]


def manual_parts(macro):
    """Maps each heading that starts with `macro` to its text."""
    return dict(
        re.findall(
            rf"^\.{macro} (.*)\n((?:(?!\.S[hs] |\.{macro} ).*\n)*)", MANUAL.read_text(), re.M
        )
    )


def test_the_help_and_the_manual_list_the_same_commands():
    listed = re.findall(r"^  ([a-z]+)  +\w", memspy("--help").stdout, re.M)
    assert listed == list(manual_parts("Ss")) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_and_the_manual_give_a_command_the_same_options(command):
    text = memspy(command, "--help").stdout
    assert text == memspy("help", command).stdout
    assert max(map(len, text.splitlines())) <= 100
    options, examples = text.split("\nExamples:\n")
    assert f"  memspy {command} " in examples
    lines = "\n".join(re.findall(r"^ +-.*", options, re.M))
    in_help = set(re.findall(r"(?<![\w-])-(-[a-z-]+|[a-z])\b", lines))
    items = " ".join(re.findall(r"^\.It .*", manual_parts("Ss")[command], re.M))
    assert in_help == set(re.findall(r"(?:Fl|,) (-[a-z-]+|[a-z])\b", items))
    for option in in_help:
        assert "unknown option" not in memspy(command, f"-{option}", status=2).stderr


def test_the_help_and_the_manual_give_the_same_variables_and_defaults():
    in_help = re.findall(r"^  (MEMSPY_\w+):.*\n.*\n +default: (.*)", memspy("--help").stdout, re.M)
    in_manual = {
        name: re.search(r"^Default: (.*)\.$", text, re.M)[1]
        for name, text in manual_parts("It Ev").items()
        if name.startswith("MEMSPY_")
    }
    assert dict(in_help) == in_manual
    assert in_manual["MEMSPY_TOP"] == "10"


def test_the_manual_is_current():
    page = run([ROOT / "scripts/manual-page", BUILD / "memspy"]).stdout
    assert page == MANUAL.read_text(), "run: ninja -C build manual-page"


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--tokn=MADEUP", "--tokn: unknown option"),
        ("--full=yes", "--full: this option takes no value"),
        ("--output", "--output: this option needs a value"),
        ("-xyz", "-x: unknown option"),
    ],
)
def test_a_wrong_option_is_named(word, message):
    assert (
        memspy("report", word, status=2).stderr == f"memspy: {message}; see memspy report --help\n"
    )


def test_the_manual_is_well_formed():
    result = run([installed("mandoc", "mandoc"), "-Tlint", "-Wwarning", MANUAL], status=None)
    assert [line for line in result.stdout.splitlines() if "date in the future" not in line] == []
    assert result.stderr == ""


def test_the_manual_is_installed(tmp_path):
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path])
    (page,) = Path().rglob("man1/memspy.1")
    assert page.read_text() == MANUAL.read_text()


def test_the_version_is_the_projects():
    version = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[1]
    assert memspy("--version").stdout == f"memspy {version}\n"


def test_no_command_or_an_unknown_one_is_refused():
    assert "Usage" in memspy(status=2).stderr
    (line,) = memspy("\x1b[2Jfoo", status=2).stderr.splitlines()
    assert "\\x1b[2Jfoo is not a command" in line
