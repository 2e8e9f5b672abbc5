"""Programs that do not use ONNX Runtime or ggml, or use something that only looks like them."""

from pathlib import Path

from harness import build, build_library, captured, run, run_watched, warned

PROGRAMS = Path(__file__).parent / "programs"


def watch(*command):
    printed = run_watched(command, MEMSPY_CAPTURE="out/").stdout
    assert printed == run(command).stdout
    (process,) = captured("out")
    assert not any(name.startswith(("ggml", "onnxruntime")) for name in process["attached"])
    return printed, process


def test_no_engine_seems_to_be_there():
    printed, process = watch(build(PROGRAMS / "prober.c"))
    assert "1" not in printed
    assert process["warnings"] == []


def test_a_lookalike_is_not_called_and_not_changed():
    printed, process = watch(build(PROGRAMS / "prober.c"), build_library(PROGRAMS / "lookalike.c"))
    assert "a buffer of host, 1048576" in printed
    assert warned(process, "lookalike.so", "not named")


def test_gprof_still_gets_its_profile():
    """Such a program has a __gmon_start__ of its own."""
    run_watched([build(PROGRAMS / "prober.c", "-pg")])
    assert Path("gmon.out").read_bytes().startswith(b"gmon")


def test_a_plugin_reaches_the_copy_that_the_loader_chooses():
    source = PROGRAMS / "rivals.c"
    one, two = (build_library(source, f"-DCOPY={n}", name=f"copy{n}.so") for n in (1, 2))
    of_one, of_two = (build_library(source, "-DPLUGIN", "-Wl,-z,lazy", it) for it in (one, two))
    for command in (
        [build(source, "-Wl,--no-as-needed", one), "deep", of_two],
        [build(source), "local", one, "global", two, "local", of_one],
    ):
        assert run(command).stdout == "2\n"
        assert run_watched(command).stdout == "2\n"
