"""A PyTorch program cannot tell that memspy's Python code is there."""

from pathlib import Path

from harness import LIBRARY, MIB, ROOT, op, read_report, run, space, timing

PROGRAM = Path(__file__).parent / "programs/unseen.py"


def watched(python, case):
    """Under the library alone. Returns what the program printed, and its report."""
    result = run([python, PROGRAM, case], LD_PRELOAD=LIBRARY, MEMSPY_REPORT="report.json")
    return result.stdout, read_report("report.json")


def test_the_compiler_makes_the_same_graphs(each_python):
    alone = run([each_python, PROGRAM, "compiled"], PYTHONPATH=ROOT / "src/python").stdout
    assert alone.startswith("[['sin', 'mul']]\n")
    assert watched(each_python, "compiled")[0] == alone


def test_a_module_stays_itself_and_is_tagged(python):
    printed, process = watched(python, "module")
    assert printed == "True\n"
    assert timing(process, "net")["calls"] == 1
    addmm = op(space(process), "net", "Linear", "aten::linear", "aten::addmm")
    assert addmm["total_bytes"] >= 4 * MIB


def test_every_exception_of_a_signal_handler_arrives(python):
    assert watched(python, "signals")[0] == "12\n"


def test_the_search_for_models_holds_no_other_object(each_python):
    printed, process = watched(each_python, "tuples")
    assert printed == "[]\n"
    assert timing(process, "Sequential.0")["calls"] == 1  # so the search has found its owner
