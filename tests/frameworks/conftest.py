"""The environments that scripts/test-frameworks provides, and a GPU's doubles."""

import fcntl
import json
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, build_library, captured, memspy, run

PROGRAMS = Path(__file__).parent / "programs"
SMALL_GPU = BUILD / "tests/frameworks/libcuda.so.1"
# Tests run side by side, so a thread that spins while it waits takes a core from another test.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="session")
def python():
    """A Python with the newest PyTorch and the other frameworks."""
    return os.environ["FRAMEWORK_PYTHON"]


@pytest.fixture(params=["OLDEST_TORCH_PYTHON", "FRAMEWORK_PYTHON"], ids=["oldest", "newest"])
def each_python(request):
    """Both ends of the range of PyTorch versions that memspy attaches to."""
    return os.environ[request.param]


@pytest.fixture
def needed_by(each_python):
    """Compiles a file against a PyTorch's own headers. Returns the symbols that it then needs."""

    def needed_by(source, torch_folder):
        # With one header for each operator, as PyTorch itself is built, few of them are read.
        flags = ["-std=c++20", "-fno-access-control", "-w", "-DAT_PER_OPERATOR_HEADERS"]
        flags += [f"-I{torch_folder}/include{inner}" for inner in ("", "/torch/csrc/api/include")]
        flags.append("-Isrc/engines/torch/watch")
        flags.append(f"-idirafter{Path(each_python).parents[1]}/include")  # conda's place for them
        # Paths within the checkout are relative, so that ccache serves other checkouts too.
        command = ["ccache", "c++", *flags, "-c", "-xc++", source.relative_to(ROOT)]
        run(["env", "-C", ROOT, *command, "-o", Path.cwd() / "abi.o"])
        return set(run(["nm", "--undefined-only", "--format=just-symbols", "abi.o"]).stdout.split())

    return needed_by


@pytest.fixture(scope="session")
def driver_double():
    flags = ["-Wl,-Bsymbolic", "-Wl,-soname,libcuda.so.1"]
    return build_library(
        ROOT / "tests/e2e/features/cuda/programs/double.c", *flags, name="libcuda.so.1"
    )


def on_the_small_gpu(source):
    return build_library(PROGRAMS / source, SMALL_GPU, f"-Wl,-rpath,{SMALL_GPU.parent}")


@pytest.fixture(scope="session")
def doubles():
    """With this library preloaded, PyTorch's CUDA wheel finds one device of 1 GiB."""
    return SMALL_GPU


@pytest.fixture(scope="session")
def sleeping_pool():
    """A library for torch.cuda.memory.CUDAPluggableAllocator."""
    return on_the_small_gpu("sleeping_pool.c")


@pytest.fixture(scope="session")
def model_doubles():
    """An LD_PRELOAD with the same device, on which memspy also sees launches."""
    return f"{on_the_small_gpu('launches.c')} {SMALL_GPU}"


@pytest.fixture
def forked_case(tmp_path_factory, worker_id, model_doubles):
    """Importing PyTorch costs more than most cases, so a program runs a group of them, each in a
    fork, when the first of pytest's workers needs one. Gives what it printed, and its process."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared if worker_id == "master" else shared.parent

    def run_group(program, group, cases, folder):
        python = os.environ["OLDEST_TORCH_PYTHON" if group == "oldest" else "FRAMEWORK_PYTHON"]
        env = {"LD_PRELOAD": model_doubles} if group == "cuda" else {}
        command = [python, PROGRAMS / program, *cases.split()]
        printed = memspy("run", "-o", folder, "--", *command, **env).stdout
        processes = {each["pid"]: each for each in captured(folder)}
        results = map(json.loads, re.findall('^{"case.*', printed, re.M))
        return {each["case"]: (each, processes[each["pid"]]) for each in results}

    def forked_case(program, group, cases, name):
        captures, folder = shared / f"{program}-{group}.out", shared / f"{program}-{group}"
        with (shared / f"{program}-{group}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                results = run_group(program, group, cases, captures)
                folder.mkdir()
                for each, result in results.items():
                    (folder / each).write_text(json.dumps(result))
        printed, process = json.loads((folder / name).read_text())
        return printed | {"captures": captures}, process

    return forked_case
