/* Replaces virtual methods, and remembers each class's own. A table is known by the address that
 * its objects hold. */
#pragma once

#include "base/base.h"

/* Puts `hook` in a slot, and keeps what was there. `method` is the caller's number for it, below 8,
 * so that the hook need not know the slot. Returns false, and changes nothing, without room. */
bool methods_replace(void **methods, size_t slot, unsigned method, void *hook);
/* What the class of `object` had, for a hook that was called on it. It takes no lock. */
void *methods_original(const void *object, unsigned method);
