"""What the routes of all three applications do."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor

KEPT, AUDIT = [], []
POOL = ThreadPoolExecutor(1)
MEETING = threading.Barrier(int(os.environ.get("TOGETHER", "1")))
arrived = 0


def keep(kib):
    KEPT.append(bytearray(kib << 10))
    return "kept"


def keep_together(kib):
    """Allocates only once the other requests are under way too."""
    MEETING.wait()
    keep(kib)
    MEETING.wait()
    return POOL.submit(keep, kib).result()


async def keep_in_turns(kib):
    """The same on an event loop, and in each way in which a task hands work on."""
    global arrived
    arrived += 1
    while arrived % MEETING.parties:
        await asyncio.sleep(0.001)

    async def later():
        await asyncio.sleep(0.001)
        keep(kib)

    keep(kib)
    await asyncio.gather(later(), asyncio.to_thread(keep, kib))
    return await asyncio.get_running_loop().run_in_executor(POOL, keep, kib)


def stream(kib):
    for _ in range(3):
        yield keep(kib)


def encode(text):
    return text.encode()
