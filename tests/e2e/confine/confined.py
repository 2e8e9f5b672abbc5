"""Running a job confined, and telling whether a tree has changed."""

import os
import sys
from pathlib import Path

from harness import run
from harness.paths import CLI

PROGRAMS = Path(__file__).parent / "programs"
PYTHON = [sys.executable, "-S", "-B"]


def command(*job, options=(), before=(), cli=CLI):
    return [*before, cli, "dry-run", "--gpu", "h100", "-q", *options, "--", *job]


def dry_run(*job, options=(), before=(), cli=CLI, succeeds=True, **env):
    """These jobs use no GPU, so the status says "cannot tell". A shell tells how they ended."""
    telling = ["sh", "-c", '"$@" && echo "the job succeeded" >&2', "-"]
    result = run(command(*telling, *job, options=options, before=before, cli=cli), status=2, **env)
    assert not succeeds or "the job succeeded" in result.stderr, result.stderr
    return result


def python(code, *arguments, **options):
    return dry_run(*PYTHON, "-c", code, *arguments, **options)


def snapshot(top):
    """The kernel moves a file's ctime at any change to it, and a folder's with its entries."""
    return {
        path: (
            (status := path.lstat()).st_ctime_ns,
            status.st_mtime_ns,
            status.st_mode,
            path.is_file() and status.st_size < 2**20 and path.read_bytes(),
            tuple(os.listxattr(path, follow_symlinks=False)),
        )
        for path in [Path(top), *Path(top).rglob("*")]
    }


def make_files(top, *names):
    for name in names:
        path = Path(top, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"the user's {name}")
