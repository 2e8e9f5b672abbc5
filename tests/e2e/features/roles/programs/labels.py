"""labels.py TORCH_DOUBLE: tells the library of a backward pass and its labels, as _memspy_roles
would. So the records of roles can be had without PyTorch."""

import ctypes
import struct
import sys

import _memspy_roles

WEIGHTS, GRADIENTS = 1, 2
MIB = 1 << 20
ctypes.CDLL(sys.argv[1])
process = ctypes.PyDLL(None)
process.malloc.restype = ctypes.c_void_p
in_c = _memspy_roles.in_c
if not in_c.watch_roles(None, None):
    sys.exit("roles are off")

weights = process.malloc(8 * MIB)
in_c.begin_backward()
gradients = process.malloc(4 * MIB)
process.free(ctypes.c_void_p(process.malloc(16 * MIB)))
in_c.end_backward()
labels = in_c.labels_due(_memspy_roles.BACKWARD)
in_c.label(WEIGHTS, struct.pack("Q", weights), 1)
in_c.label(GRADIENTS, struct.pack("Q", gradients), 1)
in_c.labels_given(labels)

# A library's destructor of thread-local data may run after memspy's own, as MKL's does.
key, thread = ctypes.c_uint(), ctypes.c_void_p()
process.pthread_key_create(ctypes.byref(key), process.free)
leave = ctypes.CFUNCTYPE(None)(
    lambda: process.pthread_setspecific(key, ctypes.c_void_p(gradients)) and None
)
process.pthread_create(ctypes.byref(thread), None, leave, None)
ctypes.CDLL(None).pthread_join(thread, None)
