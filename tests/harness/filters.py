"""Seccomp filters that a command inherits. Each function gives the words to put before it."""

import functools
import re

import pytest

from .commands import run
from .paths import ROOT
from .programs import COMPILERS, build

ACTIONS = {"kill": 0x80000000, "trap": 0x00030000, "errno": 0x00050001}
ALLOW = 0x7FFF0000
SKIP = 77


@functools.cache
def _numbers():
    compiler = [*COMPILERS[".c"], "-E", "-include", "sys/syscall.h", "-xc", "-"]
    names = re.findall(r"#define SYS_(\w+)", run([*compiler, "-dM"]).stdout)
    text = run(compiler, stdin="".join(f'"{name}" SYS_{name}\n' for name in names)).stdout
    return dict(re.findall(r'"(\w+)"\s+(?:#.*\s+)*(\d+)', text))


def _launcher(default, calls, action):
    """A call is a name, or name/third argument. Those that this machine lacks are left out."""
    parts = [call.partition("/") for call in calls.split()]
    rules = [
        f"{_numbers()[name]}{slash}{value}={action}"
        for name, slash, value in parts
        if name in _numbers()
    ]
    launcher = build(ROOT / "tests/harness/under_filter.c")
    if run([launcher, ALLOW, "--", "true"], status=None).status == SKIP:
        pytest.skip("seccomp filters cannot be installed here")
    return [launcher, default, *rules, "--"]


def denying(calls, action="kill"):
    return _launcher(ALLOW, calls, ACTIONS[action])


def allowing(calls, action="kill"):
    return _launcher(ACTIONS[action], calls, ALLOW)
