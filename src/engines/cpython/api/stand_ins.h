/* Watches the calls of a method that is written in Python. Unlike python_divert, this sees every
 * call in every version, but the class has to be given another object. Call these with the GIL. */
#pragma once

#include "engines/cpython/api/api.h"

/* `stand_in(function, before, after)` for Python. A call of what it gives runs `before` with the
 * same arguments and then `function`. If `before` gave anything but None, `after` then gets that
 * and the result, which is None after an exception. It adds no frame to Python's stack, binds as a
 * function does, and has the attributes of `function`, its __class__ among them. */
void *python_stand_in(void *self, void *parts);

/* A new interpreter has started. */
void python_stand_ins_restart(void);
