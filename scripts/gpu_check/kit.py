"""Finds memspy's files, and gathers them into a kit: a folder that needs no checkout and no apt."""

import os
import re
import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IS_KIT = (PACKAGE.parent / "memspy.h").exists()
ROOT = PACKAGE.parents[1]
BUILD = PACKAGE.parent if IS_KIT else ROOT / os.environ.get("BUILD_DIR", "build")
HEADER = PACKAGE.parent / "memspy.h" if IS_KIT else ROOT / "include/memspy.h"
LIBRARIES = "memspy-libraries"
# A machine with nvcc has these, and its own copies must serve its own programs.
ON_EVERY_HOST = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def find(memspy: Path, name: str) -> Path:
    """A file that lies beside the program in a build, and in a lib folder in an installation."""
    folder = memspy.resolve().parent
    places = [
        folder / name,
        *folder.parent.glob(f"lib*/{name}"),
        *folder.parent.glob(f"lib/*/{name}"),
    ]
    return next((place for place in places if place.exists()), places[0])


def stage(memspy: Path, library: Path, folder: Path) -> None:
    """Puts the two side by side, which makes `memspy run` preload that library and no other."""
    shutil.copyfile(memspy, folder / "memspy")
    (folder / "memspy").chmod(0o755)  # the copy to this machine may have lost the mode
    shutil.copyfile(library, folder / "libmemspy.so")
    if (device := find(memspy, "memspy-device.so")).exists():
        shutil.copyfile(device, folder / device.name)
    if (libraries := find(memspy, LIBRARIES)).exists():
        shutil.copytree(libraries, folder / LIBRARIES)


def pack(memspy: Path, library: Path, folder: Path) -> None:
    stage(memspy, library, folder)
    (folder / LIBRARIES).mkdir(exist_ok=True)
    needed = subprocess.check_output(["ldd", folder / "memspy"], text=True)
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", needed):
        if not ON_EVERY_HOST.match(name):
            shutil.copyfile(path, folder / LIBRARIES / name)
    shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PACKAGE.parent / "gpu-check", folder)
    shutil.copy(HEADER, folder)
