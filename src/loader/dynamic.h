/* Reads a loaded object's dynamic section. Takes no lock and calls nothing. */
#pragma once

#include <link.h>

#include "base/base.h"

/* The next entry with `tag` after `previous`, or the first if that is NULL. NULL at the end. */
const ElfW(Dyn) *
    dynamic_next(const struct link_map *object, const ElfW(Dyn) * previous, int64_t tag);

/* Where the table with `tag` is in memory, or NULL. */
const void *dynamic_table(const struct link_map *object, int64_t tag);

/* The number that the entry with `tag` holds, or 0. */
size_t dynamic_value(const struct link_map *object, int64_t tag);

/* The tables that a symbol lookup needs. Any may be NULL. */
struct dynamic_tables {
  const char *strings, *soname;
  const ElfW(Sym) * symbols;
  const ElfW(Half) * versions;
  const uint32_t *gnu_hash, *hash;
};

struct dynamic_tables dynamic_tables(const struct link_map *object);
