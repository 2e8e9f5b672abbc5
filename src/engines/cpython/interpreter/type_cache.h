/* Keeps Python's cache of attribute lookups from holding on to samples.
 *
 * That cache keeps the name of each lookup, in a slot that the name's address chooses. Names that
 * are made afresh for each lookup share a few addresses, and so push each other out. A sample lies
 * elsewhere and stays, with the weight of thousands of objects. That would read as a leak. */
#pragma once

#include "record/ledger/types.h"

/* Inside a guard, once a sample has been counted in `space`. */
bool type_cache_is_due(const struct space *space);
/* With the GIL, outside a guard, after it was due. */
void type_cache_clear(void);
