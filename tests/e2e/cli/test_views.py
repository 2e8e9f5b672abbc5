"""The choices and views of memspy report."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from scripted import record, table

from harness import CLI, MIB, memspy

MODEL = [
    f"+Net.a.0/aten::conv/aten::empty={4 * MIB}",
    f"+Net.a.1/aten::conv/aten::empty={2 * MIB}",
    f"+Net.b/aten::relu={1 * MIB}",
    f"+={MIB // 2}",
]


@pytest.fixture
def out():
    record("out", f"~Net.b/aten::pad={7 * MIB}", *MODEL, f"@arena/Net.b={3 * MIB}")
    return "out"


def held(*arguments, title="Held at the peak"):
    return [row[:2] for row in table(memspy("report", *arguments).stdout, title)]


def test_by_op_sums_the_outermost_operator(out):
    assert held("--by", "op", out)[:3] == [
        ["aten::conv", "6.0 MiB"],
        ["aten::relu", "1.0 MiB"],
        ["(untagged)", "512.0 KiB"],
    ]


def test_by_layer_to_a_depth(out):
    assert held("--by", "layer", out)[0] == ["Net.a.* x2", "6.0 MiB"]
    unfolded = held("--by", "layer", "--unfold", out)
    assert unfolded[:2] == [["Net.a.0", "4.0 MiB"], ["Net.a.1", "2.0 MiB"]]
    assert held("--by=layer", "--depth=2", out)[:2] == [["Net.a", "6.0 MiB"], ["Net.b", "1.0 MiB"]]


def test_by_library(out):
    assert held("--by", "library", out) == [["(tagged ops)", "7.0 MiB"], ["script", "512.0 KiB"]]


def test_a_tree_nests_layers_and_includes_what_is_under_each_line(out):
    assert held("--tree", "--depth", "3", out) == [
        ["Net", "7.0 MiB"],
        ["  Net.a", "6.0 MiB"],
        ["    Net.a.0", "4.0 MiB"],
        ["    Net.a.1", "2.0 MiB"],
        ["  Net.b", "1.0 MiB"],
        ["    aten::relu", "1.0 MiB"],
        ["    aten::pad", "0 B"],
        ["(untagged)", "512.0 KiB"],
        ["  script", "512.0 KiB"],
    ]


def test_a_tree_leaves_a_lone_dotted_tag_whole():
    record("out", "+load v1.5=100")
    assert held("--tree", "out") == [["load v1.5", "100 B"]]


def test_an_operator_counts_with_its_helpers_unless_a_depth_is_given(out):
    assert "aten::empty" not in str(held("--tree", out))
    assert "aten::empty" in str(held("--tree", "--depth", "5", out))
    live = held("--sort=live", "--unfold", out, title="Live bytes")
    assert live[0] == ["Net.a.0 > aten::conv", "4.0 MiB"]


def test_the_backward_pass_and_cxx_tags_in_a_report_from_before_kinds():
    record("out", "+autograd/MmBackward0/aten::mm=300", "+App::run/load=200")
    report = memspy("report", "--json", "out").stdout
    Path("old.json").write_text(re.sub(r', "kinds": \[.*?\]', "", report))
    assert [row[0] for row in held("--by=op", "old.json")] == ["MmBackward0", "load"]
    assert [row[0] for row in held("--by=layer", "old.json")] == ["autograd", "load"]


def test_depth_cuts_paths():
    record("out", "+a/b/c=100", "+a/b/d=200", "+a/e=50")
    assert held("--depth", "2", "out") == [["a > b", "300 B"], ["a > e", "50 B"]]


@pytest.mark.parametrize("view", ["--by=op", "--by=layer", "--depth=1", "--tree", "--sort=live"])
def test_every_view_adds_up_to_the_peak(view):
    choose = random.Random(1)
    names = ["a", "a.b", "a.b.c", "a.d", "x::y", "x::z", ".", "a."]
    sizes = [choose.randrange(1, 25) for _ in range(40)]
    paths = ["/".join(choose.choices(names, k=choose.randrange(1, 4))) for _ in sizes]
    record("out", *(f"+{path}={size}" for path, size in zip(paths, sizes, strict=True)))
    title = "Live bytes" if "live" in view else "Held at the peak"
    rows = held(view, "--top", "4", "out", title=title)
    outermost = [int(size.split()[0]) for label, size in rows if not label.startswith(" ")]
    assert sum(outermost) == sum(sizes)


def test_sums_show_no_own_peak(out):
    assert "own peak" not in memspy("report", "--by", "layer", out).stdout
    assert "summed" in memspy("report", "--tree", "--sort", "own-peak", out, status=2).stderr


@pytest.mark.parametrize("key", ["own-peak", "Own_Peak", "own peak"])
def test_sort_and_rows(out, key):
    rows = held("--sort", key, "-n", "1", out, title="Own peak")
    assert rows == [["Net.b > aten::pad", "0 B"], ["4 more", "7.5 MiB"]]


def test_one_space(out):
    text = memspy("report", "--space", "pool:*", out).stdout
    assert "pool:arena peaked at 3.0 MiB" in text
    assert "heap peaked" not in text
    (process,) = json.loads(memspy("report", "--json", "--space=heap", out).stdout)["processes"]
    assert [space["name"] for space in process["spaces"]] == ["heap"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--space", "gpu"], "pool:arena"),
        (["--pid", "1"], "pid 1"),
        (["--rank", "3"], "rank 3"),
        (["--run", "2"], "no run 2"),
        (["--top", "-1"], "--top"),
        (["--sort", "size"], "at-peak"),
        (["--json", "--tree"], "--json"),
        (["-o", "missing/report.txt"], "missing/report.txt"),
    ],
)
def test_a_bad_choice_gets_one_line(out, arguments, cause):
    (line,) = memspy("report", *arguments, out, status=2).stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_file_gets_what_would_be_printed_or_stays_as_it_was(out, form):
    memspy("report", *form, "-o", "saved", out)
    assert Path("saved").read_text() == memspy("report", *form, out).stdout
    memspy("report", *form, "-o", "saved", "missing", status=2)
    assert Path("saved").read_text() == memspy("report", *form, out).stdout


def on_a_terminal(*arguments, **env):
    screen, terminal = os.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen([CLI, *arguments], stdout=terminal, env=env):
        shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    return shown


def test_colour_is_for_terminals_that_want_it(out):
    assert b"\033[" in on_a_terminal("report", "-n1", "--space=pool:arena", out)
    assert b"\033[" not in on_a_terminal("report", "-n1", "--space=pool:arena", out, NO_COLOR="1")
    assert "\033" not in memspy("report", out, TERM="xterm").stdout


def test_names_stay_text():
    name = "\033[2J%s%n\n<b>\u202e" + "x" * 150
    record("old", "+a=1")
    record("new", f"+{name}/{name}=2000", f"@{name}/a=10", RANK=0)
    record("new", f"+{name}={MIB}", RANK=1)
    commands = [
        *(["report", view, "new"] for view in ("--tree", "--by=op", "--by=layer", "--all")),
        ["diff", "old", "new"],
        ["check", "--max-peak=1", "--baseline=old", "new"],
    ]
    for command in commands:
        text = memspy(*command, status=None).stdout
        assert "%s%n" in text
        assert not {"\033", "\u202e"} & set(text)
        assert max(map(len, text.splitlines())) <= 100
