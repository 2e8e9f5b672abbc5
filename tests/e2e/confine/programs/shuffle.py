"""usage: shuffle.py SEED COUNT
Does random things to the working folder, and prints what came of each. No path leads out of it."""

import errno
import os
import random
import shutil
import stat
import sys
from pathlib import Path

rng = random.Random(int(sys.argv[1]))
TOP = Path.cwd()


def names():
    return "/".join(rng.choices("abcd", k=rng.choice([1, 1, 2, 2, 3])))


def write(path, flags):
    fd = os.open(path, flags)
    try:
        os.write(fd, str(rng.random()).encode())
    finally:
        os.close(fd)


def through_descriptor(path, change):
    fd = os.open(path, os.O_RDONLY)
    try:
        if stat.S_ISREG(os.fstat(fd).st_mode):
            change(fd)
    finally:
        os.close(fd)


def describe(path):
    status = path.lstat()
    if path.is_symlink():
        return path.readlink()
    if path.is_dir():
        with os.scandir(path) as entries:
            return sorted((e.name, e.is_symlink() or (e.is_dir(), e.is_file())) for e in entries)
    return status.st_mode, status.st_mtime == 7, os.listxattr(path), path.read_bytes()


def visit(path):
    os.chdir(path)
    try:
        return Path.cwd().relative_to(TOP), describe(Path())
    finally:
        os.chdir(TOP)


ACTIONS = {
    "create": lambda a, _: write(a, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
    "create anew": lambda a, _: write(a, os.O_WRONLY | os.O_CREAT | os.O_EXCL),
    "append": lambda a, _: write(a, os.O_WRONLY | os.O_APPEND),
    "overwrite": lambda a, _: write(a, os.O_RDWR | os.O_NOFOLLOW),
    "truncate": lambda a, _: os.truncate(a, 3),
    "mkdir": lambda a, _: a.mkdir(),
    "rmdir": lambda a, _: a.rmdir(),
    "unlink": lambda a, _: a.unlink(),
    "rmtree": lambda a, _: shutil.rmtree(a / "a"),
    "rename": lambda a, b: a.rename(b),
    "link": lambda a, b: os.link(a, b, follow_symlinks=False),
    "symlink": lambda a, b: a.symlink_to(b),
    "chmod": lambda a, _: a.chmod(0o750),
    "fchmod": lambda a, _: through_descriptor(a, lambda fd: os.fchmod(fd, 0o700)),
    "utime": lambda a, _: os.utime(a, (7, 7)),
    "futimens": lambda a, _: through_descriptor(a, lambda fd: os.utime(fd, (7, 7))),
    "describe": lambda a, _: describe(a),
    "go up": lambda a, _: describe(a / ".."),
    "visit": lambda a, _: visit(a),
}

for _ in range(int(sys.argv[2])):
    action, first, second = rng.choice(list(ACTIONS)), Path(names()), Path(names())
    try:
        outcome = ACTIONS[action](first, second)
    except OSError as error:
        # Where a call has two faults, the order in which they are found is the kernel's affair.
        outcome = "failed" if action in ("rename", "link") else errno.errorcode.get(error.errno)
    print(action, first, second, outcome)
for folder, folders, files in sorted(os.walk(".")):
    for name in sorted(folders + files):
        print(folder, name, describe(Path(folder, name)))
