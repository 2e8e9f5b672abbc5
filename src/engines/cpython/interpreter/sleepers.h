/* Knows which threads are in time.sleep. Their frames look like those of a thread that waits for a
 * native pool, and many programs have a thread that wakes now and then to log something. */
#pragma once

#include "base/base.h"

/* With the GIL, once the layout is checked. */
void python_sleepers_start(void);
/* In a forked child. */
void python_sleepers_restart(void);

/* `thread` is a PyThreadState. Takes no lock. */
bool python_is_sleeping(uintptr_t thread);
