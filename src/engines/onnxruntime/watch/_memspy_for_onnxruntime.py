"""Sees ONNX Runtime's sessions and runs. Its Python module does not go through the C API, so the
methods of the private class behind `InferenceSession` are wrapped. A call runs no Python code of
memspy's."""

import ctypes
import sys
from types import ModuleType, SimpleNamespace

# The functions of scripts.c.
_in_c = SimpleNamespace(
    **ctypes.PYFUNCTYPE(ctypes.py_object)(("memspy_python_onnxruntime", ctypes.PyDLL(None)))()
)


def attach(package: ModuleType) -> None:
    native = sys.modules.get("onnxruntime.capi.onnxruntime_pybind11_state")
    if not native or not _in_c.may_attach():
        return
    session = getattr(native, "InferenceSession", object)
    methods = {
        name: method
        for name, method in vars(session).items()
        if type(method).__name__ == "instancemethod"
    }
    if not {"run", "initialize_session"} <= methods.keys():
        _in_c.warn_of_runs()
        return
    for name, method in methods.items():
        if name in ("__init__", "initialize_session"):
            begin, end = _in_c.begin_load, _in_c.end_load
        elif name == "run" or name.startswith("run_"):
            begin, end = _in_c.begin_run, _in_c.end_run
        else:
            continue
        setattr(session, name, type(method)(_in_c.around(begin, method.__func__, end)))
    _in_c.tell_attached(str(getattr(package, "__version__", "")))
