"""What the library exports and needs, and an install that was moved."""

import re
from pathlib import Path

from harness import BUILD, LIBRARY, ROOT, run


def test_the_library_exports_its_api_and_its_hooks_alone():
    header = (ROOT / "include/memspy.h").read_text()
    api = set(re.findall(r"^MEMSPY_(?:PROCEDURE_\(|FUNCTION_\([^,]+, )(\w+)", header, re.M))
    lists = (ROOT / "tests/exports").glob("*.txt")
    hooks = {name for path in lists for name in re.findall(r"^[\w@.]+", path.read_text(), re.M)}
    listing = run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY]).stdout
    assert set(listing.split()) == api | hooks


def test_the_library_needs_libc_alone():
    needed = re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", LIBRARY]).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_a_moved_install_works(tmp_path, figures):
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "staged"])
    (cli,) = Path("staged").rglob("bin/memspy")
    prefix = cli.parents[1].rename(tmp_path / "moved")
    (library,) = prefix.rglob("libmemspy.so")
    (package,) = prefix.rglob("memspy.pc")
    assert (prefix / "include/memspy.h").exists()
    assert run(["pkg-config", "--modversion", package]).stdout.strip()

    Path("link").symlink_to(prefix / "bin/memspy")
    preload = run(["./link", "run", "--", "printenv", "LD_PRELOAD"]).stdout.strip()
    assert Path(preload).resolve() == library.resolve()
    assert "heap peaked at 11.7 KiB" in run(["./link", "run", "--", figures, "peak"]).stderr
