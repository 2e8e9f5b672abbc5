/* The part of loader/symbols.h that looks at one object. It needs no recorder. */
#pragma once

#include "loader/dynamic.h"

/* The object that holds `address`, or NULL. Takes no lock. */
const struct link_map *symbols_object_at(const void *address);

/* The file name of `object`, without its folder; "" for the program. */
const char *symbols_object_name(const struct link_map *object);

/* What `object` itself defines, or NULL. Takes no lock. */
void *symbols_in_object(const struct link_map *object, const char *name);
/* The same, with the object's tables at hand. */
void *symbols_in_tables(const struct link_map *object, const struct dynamic_tables *tables,
                        const char *name);

/* Visits the functions that `object` exports, if it has a GNU hash table. Takes no lock. */
void symbols_each_function(const struct link_map *object,
                           void (*visit)(const char *name, uintptr_t address, void *context),
                           void *context);
