"""Runs a model of ort_models.py: ort_cases.py MODEL [runs=N] [FLAG...]. It prints one JSON line."""

import hashlib
import json
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort

model, *flags = sys.argv[1:]
runs = next((int(flag[5:]) for flag in flags if flag.startswith("runs=")), 1)
options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.enable_mem_pattern = "no_pattern" not in flags
options.enable_cpu_mem_arena = "no_arena" not in flags
options.enable_profiling = "profile" in flags
if "log" in flags:
    ort.set_default_logger_severity(1)
run_options = ort.RunOptions()
if "shrink" in flags:
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
ids = np.arange(8 * (896 if "long" in flags else 768)).reshape(8, -1)


def run(_=None):
    (y,) = session.run(None, {"ids": ids}, run_options)
    return hashlib.sha256(y.tobytes()).hexdigest()


def fail(bad):
    try:
        session.run(None, {"ids": np.array(bad)})
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


facts = {}
if "too_large" in flags:
    # Afterwards the arena takes the largest region that it can get. Under the limit, that would
    # leave the rest of the program only what chance has spared.
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    limit = pages * resource.getpagesize() + (512 << 20)
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (limit, before[1]))
    facts["error"] = fail([[1 << 14, 1 << 14]])
    resource.setrlimit(resource.RLIMIT_AS, before)
    ids = np.array([[1024, 1024]])
if "bad_index" in flags:
    facts["error"] = fail([[1 << 30]])
if "threads" in flags:
    with ThreadPoolExecutor(3) as pool:
        facts["results"] = list(pool.map(run, range(runs)))
elif "leak" in flags:
    kept = []
    for _ in range(runs):
        kept.append(session.run(None, {"ids": ids[:4, :64].copy()})[0])
else:
    facts["results"] = [run() for _ in range(runs)]
facts["rss_pages"] = int(Path("/proc/self/statm").read_text().split()[1]) if "rss" in flags else 0
after = bytearray(9 << 20)
if "profile" in flags:
    profile = json.loads(Path(session.end_profiling()).read_text())
    events = [event.get("args", {}) for event in profile]
    facts["most_bytes"] = max(int(each.get("mem_bytes_requested_in_use", 0)) for each in events)
print(json.dumps({"version": ort.__version__, **facts}))
