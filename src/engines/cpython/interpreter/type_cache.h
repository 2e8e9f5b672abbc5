/* From 3.10, Python's cache of lookups keeps each name in a slot that follows from its address. A
 * name that is built for one lookup is soon pushed out by the next at the same address, but a
 * sample has an address of its own and stays. So it no longer stands for other objects.
 *
 * The cache is only read, since clearing it would change the program's reference counts. */
#pragma once

#include "base/base.h"

/* With the GIL, outside any guard. */
void type_cache_find(void);

/* From Python's allocator: calls `forget` for each sample that nothing but the cache refers to. */
void type_cache_sweep(bool (*may_be_sample)(const void *), void (*forget)(const void *));
