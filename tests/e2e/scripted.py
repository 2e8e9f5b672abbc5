"""Runs of programs/script.c, and the tables that memspy prints about them."""

import re
from pathlib import Path

from harness import build, run_watched


def script():
    return build(Path(__file__).parent / "programs/script.c")


def record(folder, *words, **env):
    """Leaves a capture in `folder`, and returns its path."""
    status = -9 if "kill" in words else 0
    env.setdefault("MEMSPY_REPORT", "off")
    pid = run_watched([script(), *words], status=status, MEMSPY_CAPTURE=folder, **env).pid
    (path,) = Path(folder).glob(f"*-{pid}-*.memspy")
    return path


def table(text, title):
    """Returns the rows under the first header that starts with `title`, each as a list of cells."""
    lines = text[text.index(f"\n  {title}") + 1 :].split("\n\n")[0].splitlines()
    return [re.split(r"(?<=\S)  +", line[2:]) for line in lines[1:]]


def flowed(text):
    """Undoes the wrapping of lines."""
    return " ".join(text.split())
