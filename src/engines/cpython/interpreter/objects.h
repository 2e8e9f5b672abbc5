/* Samples the objects that Python keeps outside the heap, into the space `python`. */
#pragma once

#include "record/ledger/types.h"

/* With the GIL, outside any guard. `moved` is called, inside a guard, for each sample that had to
 * be put into the heap. */
void python_objects_start(void (*moved)(const struct space *space));
