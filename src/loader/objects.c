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

struct gnu_hash {
  uint32_t bucket_count, first_hashed;
  const uint32_t *buckets, *chain;
};

static struct gnu_hash gnu_hash_of(const struct dynamic_tables *tables) {
  const uint32_t *words = tables->gnu_hash;
  const uint32_t *buckets = words + 4 + words[2] * sizeof(ElfW(Addr)) / sizeof(uint32_t);
  return (struct gnu_hash){words[0], words[1], buckets, buckets + words[0]};
}

static uint32_t find_by_gnu_hash(const struct dynamic_tables *tables, const char *name) {
  uint32_t hash = 5381;
  for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
  struct gnu_hash table = gnu_hash_of(tables);
  for (uint32_t index = table.bucket_count ? table.buckets[hash % table.bucket_count] : 0; index;
       index++) {
    uint32_t link = table.chain[index - table.first_hashed];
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

void symbols_each_function(const struct link_map *object,
                           void (*visit)(const char *name, uintptr_t address, void *context),
                           void *context) {
  struct dynamic_tables tables = dynamic_tables(object);
  if (!tables.strings || !tables.symbols || !tables.gnu_hash) return;
  struct gnu_hash table = gnu_hash_of(&tables);
  for (uint32_t bucket = 0; bucket < table.bucket_count; bucket++)
    for (uint32_t index = table.buckets[bucket]; index; index++) {
      const ElfW(Sym) *symbol = &tables.symbols[index];
      if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        visit(tables.strings + symbol->st_name, object->l_addr + symbol->st_value, context);
      if (table.chain[index - table.first_hashed] & 1) break;
    }
}
