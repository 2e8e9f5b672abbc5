"""Each way to install gives a memspy that does its main job, with the sources gone.

They install the commit that is checked out, not the working tree.
"""

import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, build, op, read_report, run, space

OLDEST_MESON = "meson==0.61.0"
TAGGED = """
import memspy
with memspy.op("load"):
    data = bytes(5_000_000)
"""


@pytest.fixture
def clone(tmp_path):
    run(["git", "clone", "--quiet", ROOT, "clone"])
    return tmp_path / "clone"


@pytest.fixture
def venv(tmp_path):
    run([sys.executable, "-m", "venv", "an env"])
    return tmp_path / "an env"


def pip(venv, *arguments):
    run([venv / "bin/python", "-m", "pip", "--quiet", *arguments])


def check_install(prefix):
    cli = prefix / "bin/memspy"
    preload = run([cli, "run", "--", "sh", "-c", 'readlink -f "$LD_PRELOAD"']).stdout.strip()
    assert prefix.resolve() in Path(preload).parents
    assert (prefix / "include/memspy.h").read_bytes()
    assert (prefix / "share/man/man1/memspy.1").read_bytes()

    assert "scores" in run([cli, "run", "--", build(ROOT / "examples/model.c", "-lm")]).stderr
    other = [sys.executable, "-c", "import memspy; print(memspy.is_active())"]
    assert run([cli, "run", "--", *other]).stdout == "True\n"


def test_meson_install_from_an_archive_with_the_oldest_meson(tmp_path, clone, venv):
    run(["meson", "setup", "dist", clone])
    run(["meson", "dist", "-C", "dist", "--no-tests", "--formats", "gztar"])
    (archive,) = Path("dist/meson-dist").glob("*.tar.gz")
    shutil.rmtree(clone)
    run(["tar", "-xf", archive])
    (source,) = tmp_path.glob("memspy-*")

    pip(venv, "install", OLDEST_MESON, "setuptools")  # it needs distutils
    meson = [venv / "bin/python", venv / "bin/meson"]
    run([*meson, "setup", f"--prefix={tmp_path}/prefix", "-Dtests=disabled", "build", source])
    run([*meson, "install", "-C", "build"])
    for folder in (source, "build"):
        shutil.rmtree(folder)
    check_install(tmp_path / "prefix")


@pytest.mark.parametrize("source", ["clone", "wheel", "git URL"])
def test_pip_install(clone, venv, source):
    target = f"git+{clone.as_uri()}" if source == "git URL" else clone
    if source == "wheel":
        pip(venv, "wheel", clone)
        (target,) = Path().glob("memspy-*-py3-none-linux_*.whl")
        pip(venv, "install", "--target", "target", target)
        check_install(Path("target"))
    pip(venv, "install", target)
    shutil.rmtree(clone)
    check_install(venv)
    command = [venv / "bin/memspy", "run", "--", venv / "bin/python", "-c", TAGGED]
    run(command, MEMSPY_REPORT="report.json")
    assert op(space(read_report("report.json")), "load")["at_peak_bytes"] >= 5_000_000

    pip(venv, "uninstall", "--yes", "memspy")
    assert [path for path in venv.rglob("*memspy*") if path.is_file()] == []
