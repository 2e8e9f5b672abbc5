"""Getting JSON reports, and finding things in them."""

import json
from pathlib import Path

from .commands import memspy, run_watched

KIB = 1 << 10
MIB = 1 << 20


def _processes(text):
    report = json.loads(text)
    assert report["format"] == 1
    return report["processes"]


def _only(items, what):
    assert len(items) == 1, f"{len(items)} matches for {what}"
    return items[0]


def read_report(path):
    """Returns the one process in a report that the library wrote."""
    return _only(_processes(Path(path).read_text(encoding="utf-8")), "a process")


def watch(command, **options):
    """Runs a command watched, and returns the process in its exit report."""
    path = Path("watched.json")
    path.unlink(missing_ok=True)
    run_watched(command, MEMSPY_REPORT=path, **options)
    return read_report(path)


def captured(path):
    """Returns the processes in a capture, or in a folder of them."""
    return _processes(memspy("report", "--json", path).stdout)


def space(process, name="heap"):
    return _only([each for each in process["spaces"] if each["name"] == name], name)


def op(space, *path):
    return _only([row for row in space["ops"] if row["path"] == list(path)], path)


def timing(process, *path):
    return _only([row for row in process["timings"] if row["path"] == list(path)], path)


def pick(record, *keys):
    """Returns several fields as a tuple, so that one comparison shows them all."""
    return tuple(record[key] for key in keys)


def warned(process, *words):
    """Whether one warning holds all of these words, in any case."""
    warnings = [warning.lower() for warning in process["warnings"]]
    return any(all(word.lower() in warning for word in words) for warning in warnings)
