#include "loader/objects.h"

#include <dlfcn.h>
#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

const struct link_map *symbols_object_at(const void *address) {
  struct dl_find_object found;
  return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

const char *symbols_object_name(const struct link_map *object) { return basename(object->l_name); }

static bool defines(const struct dynamic_tables *tables, uint32_t index, const char *name) {
  const ElfW(Sym) *symbol = &tables->symbols[index];
  int type = ELF64_ST_TYPE(symbol->st_info);
  return symbol->st_shndx != SHN_UNDEF && type != STT_GNU_IFUNC && type != STT_TLS &&
         !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
         strcmp(tables->strings + symbol->st_name, name) == 0;
}

static uint32_t find_by_gnu_hash(const struct dynamic_tables *tables, const char *name) {
  uint32_t hash = 5381;
  for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
  uint32_t bucket_count = tables->gnu_hash[0], first_hashed = tables->gnu_hash[1];
  size_t bloom_words = tables->gnu_hash[2] * sizeof(ElfW(Addr)) / sizeof(uint32_t);
  const uint32_t *buckets = tables->gnu_hash + 4 + bloom_words, *chain = buckets + bucket_count;
  for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
    uint32_t link = chain[index - first_hashed];
    if ((link | 1) == (hash | 1) && defines(tables, index, name)) return index;
    if (link & 1) break;
  }
  return 0;
}

/* The old hash table is rare enough to use only its count of symbols. */
static uint32_t find_by_scan(const struct dynamic_tables *tables, const char *name) {
  for (uint32_t index = 1; tables->hash && index < tables->hash[1]; index++)
    if (defines(tables, index, name)) return index;
  return 0;
}

void *symbols_in_tables(const struct link_map *object, const struct dynamic_tables *tables,
                        const char *name) {
  if (!tables->strings || !tables->symbols) return NULL;
  uint32_t index = (tables->gnu_hash ? find_by_gnu_hash : find_by_scan)(tables, name);
  return index ? (void *)(object->l_addr + tables->symbols[index].st_value) : NULL;
}

void *symbols_in_object(const struct link_map *object, const char *name) {
  struct dynamic_tables tables = dynamic_tables(object);
  return symbols_in_tables(object, &tables, name);
}
