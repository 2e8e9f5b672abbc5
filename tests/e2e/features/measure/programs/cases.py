"""Programs for test_measure.py. It prints what each `case` returns, after a peak of 300 MiB."""

import ctypes
import json
import mmap
import os
import random
import sys
import threading

import memspy

MIB = 1 << 20
libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
CASES = []
case = CASES.append


def figures(m):
    with open(__file__) as file:  # noqa: PTH123
        source = file.read().splitlines()
    lines = {}
    for line in m.lines:
        text = source[line.line - 1].strip() if line.file == __file__ else ""
        lines[text] = lines.get(text, 0) + line.at_peak_bytes
    estimated = [
        source[each.line - 1].strip() for each in m.lines[:1] if each.estimated and each.line
    ]
    return {
        "peak": m.peak_bytes,
        "kept": m.kept_bytes,
        "lines": lines,
        "estimated": estimated,
        "roles": m.roles,
        "text": str(m),
    }


@case
def nested_ops():
    with memspy.measure() as m, memspy.op("outer"):
        kept = bytes(3 * MIB)
        with memspy.op("inner"):
            bytes(70 * MIB)
        late = bytes(20 * MIB)
    return figures(m), len(kept + late)


@case
def frees_older_blocks():
    old = bytes(40 * MIB)
    with memspy.measure() as m:
        del old
        bytes(50 * MIB)
    return figures(m)


@case
def nested_and_repeated():
    inner, peaks = memspy.measure(), []
    with memspy.measure() as outer:
        held = bytes(5 * MIB)
        for size in 30, 10, 20:
            with inner:
                bytes(size * MIB)
            peaks.append(inner.peak_bytes)
    return outer.peak_bytes, peaks, len(held)


@case
def overlapping():
    first, second = memspy.measure().__enter__(), memspy.measure()
    bytes(9 * MIB)
    with second:
        bytes(4 * MIB)
        so_far = second.peak_bytes
        first.__exit__()
        bytes(16 * MIB)
    return first.peak_bytes, so_far, second.peak_bytes


@case
def exception():
    try:
        with memspy.measure() as m:
            bytes(12 * MIB)
            raise KeyError
    except KeyError:
        bytes(50 * MIB)
        return m.peak_bytes


@case
def small_blocks():
    """The fast path counts these, once their row and their size class have been as high."""
    blocks, peaks = (ctypes.c_void_p * 3000)(), []
    for count in 3000, 3000, 1, 20, 7:
        with memspy.measure("heap") as m:
            for i in range(count):
                blocks[i] = libc.malloc(1000)
            for i in range(count):
                libc.free(blocks[i])
        peaks.append(m.peak_bytes)
    return peaks[1:]


@case
def random_calls():
    generator, results = random.Random(1), []
    slots, sizes = [None] * 64, [0] * 64
    for _ in range(40):
        plan = [(generator.randrange(64), int(2 ** generator.uniform(4, 19))) for _ in range(300)]
        level = peak = 0
        with memspy.measure("heap") as m:
            for at, size in plan:
                libc.free(slots[at])
                slots[at] = libc.malloc(size)
                level, sizes[at] = level + size - sizes[at], size
                peak = max(peak, level)
        results.append([m.peak_bytes, peak, m.kept_bytes, level])
    return results


@case
def python_objects():
    rows = [None] * 500_000
    # Made in the loop, these would take a share of the samples that is a matter of chance.
    indices = list(range(len(rows)))
    with memspy.measure() as m:
        for i in indices:
            rows[i] = bytes(95)
    return figures(m), len(rows) * sys.getsizeof(rows[0]), m.spaces["heap"].peak_bytes


@case
def mappings():
    with memspy.measure() as m:
        with mmap.mmap(-1, 24 * MIB, flags=mmap.MAP_PRIVATE):
            bytes(8 * MIB)
        bytes(16 * MIB)
    return figures(m), m.spaces["heap"].peak_bytes, m.spaces["mmap"].peak_bytes


@case
def threads():
    all_hold = threading.Barrier(4)

    def hold():
        block = bytes(10 * MIB)
        all_hold.wait()
        return block

    workers = [threading.Thread(target=hold) for _ in range(4)]
    with memspy.measure() as m:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    return figures(m)


@case
def measures_on_many_threads():
    peaks = []

    def work():
        for _ in range(150):
            with memspy.measure("heap") as m:
                libc.free(libc.malloc(MIB))
            peaks.append(m.peak_bytes)

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return len(peaks), min(peaks), max(peaks)


@case
def fork():
    reader, writer = os.pipe()
    with memspy.measure() as m:
        held = bytes(40 * MIB)
        child = os.fork()
        if not child:
            bytes(7 * MIB)
    if not child:
        os.write(writer, json.dumps(figures(m)).encode())
        os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    return m.peak_bytes, json.loads(os.read(reader, MIB)), len(held)


@case
def the_process_after_all_this():
    return memspy.snapshot().peak_bytes, memspy.top(1)[0].path


@case
def reset_inside():
    with memspy.measure() as m:
        with memspy.op("gone"):
            bytes(33 * MIB)
        memspy.reset()
        bytes(2 * MIB)
    return figures(m)


with memspy.op("earlier"):
    bytes(300 * MIB)
print(json.dumps({each.__name__: each() for each in CASES}))
