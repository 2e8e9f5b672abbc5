"""Calls the driver by ctypes. Each argument is a number of MiB to allocate, or a function to look
up and call. It prints each result."""

import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")
context, address, function = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
driver.cuCtxSetCurrent(context)
for word in sys.argv[1:]:
    if word.isdigit():
        print(driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(int(word) << 20)))
    else:
        driver.cuGetProcAddress(word.encode(), ctypes.byref(function), 12000, ctypes.c_uint64())
        print(ctypes.CFUNCTYPE(ctypes.c_int)(function.value)())
