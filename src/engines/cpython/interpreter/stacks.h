/* Turns a thread's Python frames into the id of a stack (engines/cpython/stacks/record.h). */
#pragma once

#include "base/base.h"

/* With the GIL, once the layout is checked. */
void python_stacks_start(void);
/* Waits for the threads that are reading. Finalisation frees the frames of daemon threads, which
 * may still be running native code. */
void python_stacks_stop(void);
/* In a forked child. */
void python_stacks_restart(void);

/* As observer.python_stack. */
uint32_t python_stacks_current(bool may_infer);
