"""Fails in one session and then runs another: ort_unseen.py MODELS. It loads the native module
without its package, so memspy sees the nodes, but not where a run ends."""

import importlib.util
import sys
from pathlib import Path

import numpy as np

NAME = "onnxruntime_pybind11_state"
package = Path(importlib.util.find_spec("onnxruntime").origin).parent
spec = importlib.util.spec_from_file_location(NAME, next(package.glob(f"capi/{NAME}*.so")))
native = importlib.util.module_from_spec(spec)
spec.loader.exec_module(native)


def load(model):
    options = native.SessionOptions()
    options.intra_op_num_threads = 1
    session = native.InferenceSession(options, f"{sys.argv[1]}/{model}.onnx", True, False)
    session.initialize_session(["CPUExecutionProvider"], [{}], set())
    return session


native.set_default_logger_severity(4)
try:
    load("long_name").run(["y"], {"ids": np.array([[1 << 28, 1 << 28]])}, None)
except (native.Fail, native.RuntimeException):
    print("failed")
print(load("attention").run(["y"], {"ids": np.zeros((8, 768), np.int64)}, None)[0].shape)
