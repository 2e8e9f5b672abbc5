#include "loader/dynamic.h"

static uintptr_t distance(uintptr_t a, uintptr_t b) { return a < b ? b - a : a - b; }

/* The loader adds l_addr to a section's pointers unless the section is read-only, as the vDSO's is,
 * and does not say which it did. */
static const void *address_in(const struct link_map *object, const ElfW(Dyn) * entry) {
  uintptr_t section = (uintptr_t)object->l_ld, stored = entry->d_un.d_ptr;
  uintptr_t moved = stored + object->l_addr;
  if (object->l_addr <= section) return (const void *)(stored < object->l_addr ? moved : stored);
  /* The object lies below the address that it was linked at, so l_addr has wrapped around. gVisor's
   * vDSO is one. A table is near the section that names it. */
  return (const void *)(distance(moved, section) < distance(stored, section) ? moved : stored);
}

const ElfW(Dyn) *
    dynamic_next(const struct link_map *object, const ElfW(Dyn) * previous, int64_t tag) {
  for (const ElfW(Dyn) *entry = previous ? previous + 1 : object->l_ld;
       entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry;
  return NULL;
}

const void *dynamic_table(const struct link_map *object, int64_t tag) {
  const ElfW(Dyn) *entry = dynamic_next(object, NULL, tag);
  return entry ? address_in(object, entry) : NULL;
}

size_t dynamic_value(const struct link_map *object, int64_t tag) {
  const ElfW(Dyn) *entry = dynamic_next(object, NULL, tag);
  return entry ? entry->d_un.d_val : 0;
}

/* One pass, since a search asks this of every object. */
struct dynamic_tables dynamic_tables(const struct link_map *object) {
  struct dynamic_tables tables = {0};
  const ElfW(Dyn) *soname = NULL;
  for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) tables.strings = address_in(object, entry);
    if (entry->d_tag == DT_SYMTAB) tables.symbols = address_in(object, entry);
    if (entry->d_tag == DT_VERSYM) tables.versions = address_in(object, entry);
    if (entry->d_tag == DT_GNU_HASH) tables.gnu_hash = address_in(object, entry);
    if (entry->d_tag == DT_HASH) tables.hash = address_in(object, entry);
    if (entry->d_tag == DT_SONAME) soname = entry;
  }
  if (soname && tables.strings) tables.soname = tables.strings + soname->d_un.d_val;
  return tables;
}
