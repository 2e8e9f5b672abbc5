"""The environments that scripts/test-frameworks provides."""

import os

import pytest


@pytest.fixture(scope="session")
def python():
    """A Python with the newest PyTorch and the other frameworks."""
    return os.environ["FRAMEWORK_PYTHON"]


@pytest.fixture(params=["OLDEST_TORCH_PYTHON", "FRAMEWORK_PYTHON"], ids=["oldest", "newest"])
def each_python(request):
    """Both ends of the range of PyTorch versions that memspy attaches to."""
    return os.environ[request.param]
