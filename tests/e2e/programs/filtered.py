"""Cases for test_seccomp.py. Each ends with status 7."""

import ctypes
import os
import resource
import sys
import time
from pathlib import Path

MIB = 1 << 20
NOBODY = 65534
PR_SET_DUMPABLE = 4
libc = ctypes.CDLL(None)
native = ctypes.CDLL(sys.argv[2])


def work():
    native.allocate_on_a_thread(8 * MIB)  # NATIVE
    kept = []
    for _ in range(80):
        kept.append(bytearray(MIB))
        libc.memspy_step() if hasattr(libc, "memspy_step") else None
        time.sleep(0.001)
    return kept


def as_another_user():
    """/proc then closes the process's memory to the process itself."""
    os.setuid(NOBODY) if os.getuid() == 0 else libc.prctl(PR_SET_DUMPABLE, 0)
    native.allocate_on_a_thread(8 * MIB)  # HIDDEN


def with_a_child():
    if os.fork() == 0:
        work()
        os._exit(3)
    os.wait()
    work()
    print(sorted(each.name for each in Path("/proc/self/fd").iterdir()))
    try:
        os.wait()
    except ChildProcessError:
        print("no other child")


def without_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
    if os.fork() == 0:
        os._exit(not bytearray(MIB))
    os.wait()


def forks_beside_a_thread():
    """Prints how many children had a descriptor of their parent's memory."""
    native.keep_allocating()
    print(native.fork_and_look(300))


globals()[sys.argv[1]]()
sys.exit(7)
