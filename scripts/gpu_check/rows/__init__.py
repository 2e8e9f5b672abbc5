"""The checks, in the order in which they run.

To add one, write a generator of lines and name it in its file's CHECKS. Its workload is a function
in workloads/, or a branch of workloads/program.cu. tests/frameworks/test_gpu_check.py runs every
check whose name begins with "torch", and "dry-run", on an emulated GPU.
"""

from collections.abc import Callable

from ..lines import Lines
from ..runner import Runner
from . import dry_run, model, native, others, pytorch

CHECKS: dict[str, Callable[[Runner], Lines]] = {
    **native.CHECKS,
    **pytorch.CHECKS,
    **model.CHECKS,
    **dry_run.CHECKS,
    **others.CHECKS,
}
