"""Short, seeded runs of the libFuzzer targets. .ci/steps/54-fuzz builds them.

The first inputs are fresh captures, whose times and addresses differ from run to run. So a failure
may not come again, but is still a fault: its input is left in the targets' build folder, and the
target takes that file as an argument. FUZZ_RUNS lengthens a run.
"""

import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, build, build_library, captured, memspy, records, run_watched

TARGETS = ROOT / "build-ci-fuzz/tests/fuzz"
PROGRAMS = ROOT / "tests/e2e/programs"
CUDA = ROOT / "tests/e2e/features/cuda/programs"
TENSORS = ROOT / "tests/e2e/features/tensors/programs"


def record_types():
    """Maps the number of each type of record to its name in the format's headers."""
    numbers = {}
    for header in [*sorted((ROOT / "src").rglob("format.h")), ROOT / "src/capture/chores.h"]:
        number = -1
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        enums = " ".join(re.findall(r"enum[\w ]*\{[^}]*\}", code))
        declaration = r"\b(RECORD_\w+)(?: = (\w+)(?: \+ (\d+))?)?"
        for name, value, offset in re.findall(declaration, enums):
            number = int(numbers.get(value, value)) + int(offset or 0) if value else number + 1
            numbers[name] = number
    return {number: name for name, number in numbers.items() if "_FIRST_" not in name}


def without_spare_room(capture):
    used = capture[16:24]
    return capture[:24] + used + capture[32 : int.from_bytes(used, "little")]


def with_engines_records(seed):
    """Only real frameworks write these, so they are spelled out as their format.h says."""
    tensors = struct.pack("qQ2I4q16s64s", 1 << 20, 0, 2, 2, 512, 512, 0, 0, b"f32", b"blk.*.up")
    bodies = {
        "RECORD_DONATION": struct.pack("q112s128s128s", 64 << 20, b"step", b"`state`", b"donate"),
        "RECORD_GGML_BUFFER": struct.pack("3B5xq32s", 1, 0, 1, 4 << 20, b"CPU") + tensors * 48,
        "RECORD_ORT_ARENA": struct.pack("2I4q", 0, 0, 64 << 20, 32 << 20, 32 << 20, 16 << 20)
        + struct.pack("q2I", 1 << 20, 1, 0) * 16,
        "RECORD_GUESS": struct.pack("2I128s16s", 10, 1, b"a number", b"train.py"),
        "RECORD_LIFE_NAME": b"float32\0",
        "RECORD_LIFE_OPTION": b"fused\0",
        "RECORD_ROUTE_REQUESTS": struct.pack("2I77q", 1, 0, *range(77)),
    }
    numbers = {name: number for number, name in record_types().items()}
    for name, body in bodies.items():
        size = (8 + len(body) + 63) // 64 * 64
        seed += (struct.pack("2I", numbers[name], size) + body).ljust(size, b"\0")
    seed = seed[:16] + struct.pack("2Q", len(seed), len(seed)) + seed[32:]
    Path("engines.memspy").write_bytes(seed)
    memspy("report", "--full", "engines.memspy")  # a damaged one would reach none of the readers
    return seed


@pytest.fixture
def captures():
    Path("model.gguf").write_bytes(bytes(2 << 20))
    for source, *arguments in [
        ("growth.c", "leak", 40),
        ("growth.c", "leak", 0),
        ("holes.c", "failure"),
        ("holes.c", "reset"),
        ("stacks.c", "mapped", "model.gguf"),
        ("figures.c", "threads"),
        ("job.c", "endings"),
    ]:
        (path,) = ROOT.glob(f"tests/e2e/**/programs/{source}")
        program = build(path, *(["-DOWN_CLOCK"] if source == "growth.c" else []))
        run_watched([program, *arguments], MEMSPY_CAPTURE="out", MEMSPY_TOP="bad")
    soname = "libcuda.so.1"
    driver = build_library(CUDA / "double.c", f"-Wl,-Bsymbolic,-soname,{soname}", name=soname)
    on_gpu = {"LD_PRELOAD": f"{LIBRARY}:{driver}", "WAY": "linked"}
    for source, scenario in [
        ("memory.c", "kinds"),
        ("memory.c", "out_of_memory"),
        ("kernels.c", "launches"),
        ("kernels.c", "records"),
    ]:
        run_watched([build(CUDA / source, driver), scenario], MEMSPY_CAPTURE="out", **on_gpu)

    core = build_library(TENSORS / "c10_double.cpp", "-DCORE", name="libc10.so")
    cache = build_library(TENSORS / "c10_double.cpp", core, driver, name="libc10_cuda.so")
    torch = build_library(PROGRAMS / "torch_double.cpp", "-DPLUGIN")
    model = build(TENSORS / "tensors.cpp", "-Wl,--no-as-needed", torch, cache, core, driver)
    run_watched([model, "split"], MEMSPY_CAPTURE="out", VERSION="2.10.0", **on_gpu)
    labels = ROOT / "tests/e2e/features/roles/programs/labels.py"
    memspy("run", "-o", "model", "--", sys.executable, labels, torch, VERSION="2.10.0")
    kept = ROOT / "tests/e2e/features/keepers/programs/kept.py"
    for case in "local", "cycles":
        memspy("run", "-o", case, "--", sys.executable, kept, case)
    script = "def keep(): return [bytes(1 << 17), list(range(99999))]\nkept = keep()"
    run_watched([sys.executable, "-S", "-c", script], MEMSPY_CAPTURE="out")
    job = [
        sys.executable,
        "-S",
        ROOT / "tests/e2e/features/dry_run/job.py",
        100,
        "cuMulticastCreate",
    ]
    memspy("dry-run", "--gpu", "8G", "-o", "dry", "--", *job, status=2)
    # Only the released captures have the records that are no longer written.
    released = [*ROOT.glob("tests/fixtures/*.memspy"), *ROOT.glob("tests/fixtures-2f*/*/*.memspy")]
    return sorted(Path().glob("*/*.memspy")) + sorted(released)


def fuzz(target, seeds, runs, *options):
    Path("corpus").mkdir()
    for index, seed in enumerate(seeds):
        Path(f"corpus/{index}").write_bytes(seed)
    runs = os.environ.get("FUZZ_RUNS", runs)
    limits = [f"-runs={runs}", "-seed=1", "-timeout=60", "-malloc_limit_mb=256"]
    # Before clang 18, ASan may fail to start under the address randomisation of recent kernels.
    command = ["setarch", "--addr-no-randomize", TARGETS / target, *limits, *options]
    # Lines of progress would bury the sanitizer's report in a log that is cut short.
    output = ["-verbosity=0", "-print_funcs=0", f"-artifact_prefix={TARGETS}/"]
    subprocess.run([*command, *output, "corpus"], check=True)
    assert len(list(Path("corpus").iterdir())) > len(seeds), "it found no new path"


def test_the_capture_reader(captures):
    seeds = [without_spare_room(path.read_bytes()) for path in captures]
    seeds += [
        with_engines_records(without_spare_room(max(Path(folder).glob("*.memspy")).read_bytes()))
        for folder in ("model", "dry")
    ]
    seen = {each.kind for seed in seeds for each in records(seed)}
    assert sorted(seen - set(record_types())) == []
    missing = {name for kind, name in record_types().items() if kind not in seen}
    assert missing <= {"RECORD_PADDING"}, "add a program that writes these records"
    fuzz("fuzz_capture", seeds, 20_000)


def test_the_json_reader(captures):
    seeds = [json.dumps({"format": 1, "processes": captured(path)}).encode() for path in captures]
    fuzz("fuzz_saved", seeds, 5000)


def test_the_option_parser():
    defaults = re.findall(r"^  (MEMSPY_\w+).*?default: (\S+)", memspy("--help").stdout, re.M | re.S)
    assert defaults
    seeds = [f"{name}={value}" for name, value in defaults]
    seeds += ["MEMSPY_SIZE_CLASSES='1.5 GiB; 2GB'\0MEMSPY_DISABLE=cuda, mmap\r"]
    fuzz("fuzz_options", [seed.encode() for seed in seeds], 100_000, "-max_len=6000")
