/* Looks symbols up in the loaded objects' own tables. Unlike dlsym this allocates nothing, leaves
 * dlerror alone, and reaches libraries that were loaded with RTLD_LOCAL. It gives a symbol's
 * default version, and does not serve IFUNC or thread-local symbols. */
#pragma once

#include "loader/objects.h"

/* These take the loader's list lock, so hold none of ours. Only symbols_first can give one of
 * memspy's own definitions. */

/* The first definition among the objects that the program started with. */
void *symbols_first(const char *name);
/* The first one after memspy among those: what RTLD_NEXT gives before any dlopen. */
void *symbols_next(const char *name);
/* The first one in `object` and its dependencies, as dlsym on its handle gives. */
void *symbols_in_scope(const struct link_map *object, const char *name);
/* What code at `caller` would have reached without memspy: the next one, or else one in the scope
 * of the plugin whose dlopen brought the caller in, or else the first in any loaded object. */
void *symbols_for_caller(const void *caller, const char *name);
void symbols_all_for_caller(const void *caller, const char *const *names, size_t count,
                            void **found);

bool symbols_is_ours(const void *address);
/* Whether memspy comes before libc, which it does not if dlopen loaded it. */
bool symbols_we_are_preloaded(void);

/* The first call notes which objects the program started with: make it before any dlopen ends. */
void symbols_start(void);
