"""scripts/check-includes, on small trees that each break one rule."""

from pathlib import Path

import pytest

from harness import ROOT, run

SOUND = {
    "src/base/text.h": [],
    "src/record/ledger/ops.h": ["base/text.h"],
    "src/record/ledger/ops.c": ["ops.h"],
    "src/record/ledger/space.h": ["record/ledger/ops.h"],
    "src/report/model/model.h": ["base/text.h"],
    "src/features/cuda/format.h": [],
    "src/features/cuda/record.c": ["record/ledger/space.h", "features/cuda/format.h"],
    "src/features/roles/format.h": ["features/stacks/format.h"],
    "src/features/stacks/format.h": [],
    "src/engines/torch/watch/torch.h": [],
    "src/report/read/reader.h": ["report/model/model.h"],
    "src/report/render/page.h": ["report/model/model.h"],
    "src/features/cuda/analyse.h": ["report/model/model.h"],
    "src/features/cuda/section.c": ["analyse.h", "report/read/reader.h", "report/render/page.h"],
}


def check(tree, status):
    for name, headers in tree.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(f'#include "{header}"\n' for header in headers))
    return run([ROOT / "scripts/check-includes", "."], status=status).stderr


def test_a_sound_tree_passes():
    assert check(SOUND, status=0) == ""


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("src/base/number.c", "record/ledger/ops.h", "not below its own"),
        ("src/report/report.c", "features/cuda/format.h", "not below its own"),
        ("src/record/recorder.c", "features/cuda/format.h", "not below its own"),
        ("src/engines/cpython/keepers/jobs.c", "engines/torch/watch/torch.h", "not below its own"),
        ("src/features/cuda/record.c", "report/model/model.h", "meet only in the capture"),
        ("src/features/cuda/record.c", "features/stacks/format.h", "not listed"),
        ("src/features/cuda/read.c", "features/cuda/analyse.h", "meet only in the model"),
        ("src/features/cuda/read.c", "report/render/page.h", "meet only in the model"),
        ("src/features/cuda/analyse_sizes.c", "report/read/reader.h", "meet only in the model"),
        ("src/features/cuda/analyse.c", "report/render/page.h", "meet only in the model"),
        ("src/features/cuda/text.c", "report/read/reader.h", "meet only in the model"),
        ("src/features/cuda/fields.c", "features/cuda/analyse.h", "meet only in the model"),
        ("src/report/render/text.c", "report/read/reader.h", "meet only in the model"),
        ("src/features/cuda/model.h", "report/read/reader.h", "knows no stage"),
    ],
)
def test_a_forbidden_include_is_named(file, header, reason):
    (line,) = check({**SOUND, file: [header]}, status=1).splitlines()
    assert line.startswith(f"{file} includes src/{header}: ")
    assert reason in line


def test_a_circle_through_a_source_file_is_named():
    (line,) = check({**SOUND, "src/record/ledger/ops.c": ["space.h"]}, status=1).splitlines()
    assert line.startswith("a circle: ")
    assert "src/record/ledger/ops -> src/record/ledger/space" in line


def test_a_folder_without_a_place_is_named():
    assert "src/extra has no place" in check({**SOUND, "src/extra/extra.c": []}, status=1)
