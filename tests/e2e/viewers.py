"""What the tests of the exports, top and the HTML page share."""

import shutil
from pathlib import Path

import pytest

from harness import build, memspy, run_watched

# Each op name, and how it is shown.
HOSTILE = {
    "</script><img src=x onerror=document.title=1>": None,
    "<!--<script>": None,
    'quote" back\\slash} 1': None,
    "semi;colon": None,
    "layer 3": None,
    "__proto__": None,
    "%s%n卷积": None,
    "two\nlines": "two\\x0alines",
    "\x1b]0;title\x07\x1b[2J": "\\x1b]0;title\\x07\\x1b[2J",
    "bad\udcff\u202e": "bad\\xff\\u202e",
}
SHOWN = [shown or name for name, shown in HOSTILE.items()]


def program():
    return build(Path(__file__).parent / "programs/views.c")


def record(*arguments, folder="out", **env):
    """Runs a scenario of views.c, and returns its folder."""
    run_watched([program(), *arguments], MEMSPY_CAPTURE=folder, MEMSPY_REPORT="off", **env)
    return folder


def record_ranks(*megabytes):
    """A shell and its ranks, in which conv1 of each rank holds so many MiB."""
    ranks = [f'RANK={rank} "$0" model {size}' for rank, size in enumerate(megabytes)]
    memspy("run", "-o", "out", "--", "sh", "-c", "; ".join([*ranks, "true"]), program())
    return "out"


def installed(name, package, folder=None):
    path = shutil.which(name) or (folder and Path(folder, name).exists() and Path(folder, name))
    if not path:
        pytest.skip(f"{name} is not installed (package {package})")
    return path
