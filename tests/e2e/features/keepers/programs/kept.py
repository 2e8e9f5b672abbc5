"""kept.py CASE: leaks a block in each step, and keeps it in the way that the case names."""

import array
import asyncio
import collections
import ctypes
import functools
import gc
import logging
import os
import sys
import threading
import time
import weakref

import memspy

STEPS, BYTES = 40, 1 << 18
REGISTRY = {}


class Trainer:
    def __init__(self):
        self.history = []


class Shelf:
    items = []  # noqa: RUF012


class Slotted:
    __slots__ = ("items",)


class Point:
    def __init__(self, x):
        self.x = x


class Table:
    def __init__(self):
        self.data = bytes(2 << 20)  # GARBAGE
        self.rows = Rows(self)


class Rows:
    def __init__(self, table):
        self.table = table


def steps(count=STEPS):
    for number in range(count):
        yield number
        memspy.step()
        time.sleep(0.001)


def local():
    trainer = Trainer()
    for number in steps():
        trainer.history.append({"step": number, "out": bytes(BYTES)})


def forked():
    module_global()
    if os.fork():
        os.wait()
    else:
        local()


def module_global():
    for number in steps():
        REGISTRY[number] = bytearray(BYTES)


def slots():
    holder = Slotted()
    holder.items = collections.deque()
    for _ in steps():
        holder.items.append(bytes(BYTES))


def small_objects():
    points = []
    for _ in steps():
        points.append([Point(x + 0.5) for x in range(10_000)])


@functools.lru_cache(maxsize=None)  # noqa: UP033
def load(_number):
    return bytes(BYTES)


def lru_cache():
    for number in steps():
        load(number)


def make_logger():
    seen = []
    return lambda item: seen.append(item)


def closure():
    log = make_logger()
    for _ in steps():
        log(bytes(BYTES))


def library_registry():
    for number in steps():
        logging.getLogger(f"request{number}").payload = bytes(BYTES)


def on_a_thread():
    thread = threading.Thread(target=local)
    thread.start()
    thread.join()


def coroutine():
    async def serve():
        replies = []
        for _ in steps():
            replies.append(bytes(BYTES))
            await asyncio.sleep(0)

    asyncio.run(serve())


def behind_a_window():
    recent, deep = collections.deque(maxlen=3), {"all": []}
    for _ in steps():
        recent.append(bytes(BYTES))
        deep["all"].append(recent[-1])


def without_steps():
    pages = []
    for _ in range(200):
        pages.append(bytes(BYTES))
        time.sleep(0.01)


def killed():
    kept = []
    for _ in steps():
        kept.append(bytes(BYTES))
    os.kill(os.getpid(), 9)


def odd_names():
    shelf = {"it's \x1b[31m<b>\udcff": []}
    for _ in steps():
        shelf["it's \x1b[31m<b>\udcff"].append(bytes(BYTES))


def buffers():
    """Each has a block of its own beside the object."""
    kept, empty = [], array.array("b", [0])
    for _ in steps():
        kept.append(bytearray(BYTES))
        kept.append(empty * BYTES)
        kept.append([None] * (BYTES // 8))


def long_way():
    """The local leads to the other loggers too, through their manager."""
    for number in steps():
        job = Trainer()
        job.history = {"log": logging.LoggerAdapter(logging.getLogger(f"job{number}"), {})}
        job.history["log"].logger.payload = bytes(BYTES)
        time.sleep(0.001)


def beside_a_crowd():
    """The crowd has more objects than a search has room for, and is nearer than the leak."""
    gc.disable()
    shape, crowd = os.environ["SHAPE"], []
    if shape == "wide":
        crowd = [[] for _ in range(1_100_000)]
    else:
        for _ in range(1_100_000):
            crowd = [crowd]
    for _ in steps():
        Shelf.items.append({"out": bytes(4 * BYTES)})


def being_built():
    """Up to Python 3.13, the collector does not list a dict that holds no containers."""
    with memspy.op("build"):  # under a tag, a block's row does not say which library made it
        return {number: bytes(BYTES) for number in steps()}


def behind_an_object():
    """One object leads to all the blocks, through a native list of them."""
    flags = collections.deque()
    for _ in steps():
        flags.extend([None] * (BYTES // 8))


def native():
    for _ in steps():
        ctypes.CDLL(None).malloc(BYTES)


def in_frozendicts():
    records = []
    for _ in steps():
        records.append(frozendict(body=bytes(BYTES)))  # noqa: F821


def from_driver():
    driver, context, blocks = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), []
    pages = []
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    for _ in steps():
        pages.append(bytes(BYTES))
        blocks.append(ctypes.c_void_p())
        driver[os.environ["FUNCTION"]](ctypes.byref(blocks[-1]), ctypes.c_size_t(BYTES), 1)


def cycles():
    """Prints how many of the tables there were at most, and whether a collection ran."""
    gc.disable()
    collections_before = [each["collections"] for each in gc.get_stats()]
    tables = []
    for _ in range(60):
        tables.append(weakref.ref(Table()))
        time.sleep(0.002)
    print(sum(table() is not None for table in tables))
    print(collections_before == [each["collections"] for each in gc.get_stats()])


def live_cycles():
    """Keeps 20 tables, and drops 40 that are just like them. They are the only garbage."""
    gc.collect()
    gc.disable()
    REGISTRY["tables"] = [Table() for _ in range(20)]
    for _ in range(40):
        Table()


class Spy:
    """Any question that is put to it is printed."""

    def __getattribute__(self, name):
        print("asked for", name)
        return object.__getattribute__(self, name)

    def __getattr__(self, name):
        print("asked for", name)

    def __repr__(self):
        print("repr")

    def __len__(self):
        print("len")

    def __del__(self):
        print("freed")


class SpyDict(dict):
    def items(self):
        print("items")

    __iter__ = keys = values = items


def spies():
    """Prints what the program can see of its objects' lifetimes."""
    spy, doomed, kept = Spy(), Spy(), SpyDict(spy=Spy(), blocks=[])
    references = sys.getrefcount(spy), sys.getrefcount(kept)
    for _ in steps():
        kept["blocks"].append(bytes(BYTES))
    print(references == (sys.getrefcount(spy), sys.getrefcount(kept)))
    del doomed
    print("after del")


globals()[sys.argv[1]]()
