"""Gives pytest the marker limit_memory, also where the package is not installed."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any

from _memspy import PACKAGE_ALIAS


def attach(pytest: ModuleType) -> None:
    config: Any = sys.modules.get("_pytest.config")
    config.default_plugins += (__name__,)


def pytest_addoption(pluginmanager: Any) -> None:  # noqa: ANN401
    """pytest calls this before it loads entry points, and skips one whose name is taken."""
    pluginmanager.register(importlib.import_module(f"{PACKAGE_ALIAS}._pytest_plugin"), "memspy")
