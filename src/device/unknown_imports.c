/* Rewrites the slots through which loaded objects call the libraries that this one stands in for.
 */
#include <string.h>

#include "device/unknown.h"
#include "loader/objects.h"
#include "loader/patch.h"

/* How the file names of those libraries start. Without a driver, none of them can work. */
static const char *const replaced[] = {"libcudart",   "libcublas", "libcudnn",
                                       "libnccl",     "libcufft",  "libcusolver",
                                       "libcusparse", "libcurand", "libcupti"};
/* Parts of the names of their functions that need no device, and whose answers should be true. */
static const char *const left_alone[] = {"Version", "GetProperty", "ErrorString", "ErrorName",
                                         "GetStatus"};

enum { MAX_REPLACED = 64, MAX_REMEMBERED = 4096 };

/* The loader's lock, which dl_iterate_phdr holds, guards all of this. */
static struct {
  unsigned long long loads, unloads; /* the loader's counts at the last complete search */
  const struct link_map *done[MAX_REMEMBERED], *providers[MAX_REPLACED];
  size_t done_count, provider_count;
  bool is_complete;
} search;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool is_replaced(const struct link_map *object) {
  for (size_t i = 0; i < COUNT_OF(replaced); i++)
    if (starts_with(symbols_object_name(object), replaced[i])) return true;
  return false;
}

static bool is_caught(const char *name) {
  if (!starts_with(name, "cu") && !starts_with(name, "nccl") && !starts_with(name, "__cuda"))
    return false;
  for (size_t i = 0; i < COUNT_OF(left_alone); i++)
    if (strstr(name, left_alone[i])) return false;
  if (symbols_in_object(symbols_object_at(&search), name)) return false;
  for (size_t i = 0; i < search.provider_count; i++)
    if (symbols_in_object(search.providers[i], name)) return true;
  return false;
}

static void *replacement(const struct link_map *object, struct patch_import import) {
  bool is_foreign_call = import.is_for_calls && import.symbol->st_shndx == SHN_UNDEF &&
                         ELF64_ST_TYPE(import.symbol->st_info) != STT_OBJECT;
  return is_foreign_call && is_caught(import.name) ? unknown_or_ours(import.name) : NULL;
}

/* NULL while another thread is still loading it. */
static const struct link_map *object_of(const struct dl_phdr_info *info) {
  for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
    if (at->p_type == PT_DYNAMIC) return symbols_object_at((void *)(info->dlpi_addr + at->p_vaddr));
  return NULL;
}

static int note_provider(struct dl_phdr_info *info, size_t bytes, void *unused) {
  const struct link_map *object = object_of(info);
  if (object && is_replaced(object) && search.provider_count < MAX_REPLACED)
    search.providers[search.provider_count++] = object;
  return 0;
}

static int catch_in_object(struct dl_phdr_info *info, size_t bytes, void *unused) {
  const struct link_map *object = object_of(info);
  if (!object) search.is_complete = false;
  if (!object || is_replaced(object)) return 0;
  for (size_t i = 0; i < search.done_count; i++)
    if (search.done[i] == object) return 0;
  if (search.done_count < MAX_REMEMBERED) search.done[search.done_count++] = object;
  patch_redirect(object, replacement);
  return 0;
}

/* It runs for the first object only, and searches from there in order to stay under the lock. */
static int search_if_changed(struct dl_phdr_info *info, size_t bytes, void *unused) {
  if (search.is_complete && info->dlpi_adds == search.loads && info->dlpi_subs == search.unloads)
    return 1;
  if (info->dlpi_subs != search.unloads) search.done_count = 0;
  search.loads = info->dlpi_adds;
  search.unloads = info->dlpi_subs;
  search.provider_count = 0;
  search.is_complete = true;
  dl_iterate_phdr(note_provider, NULL);
  dl_iterate_phdr(catch_in_object, NULL);
  return 1;
}

/* The constructor serves a program that is linked against CUDA. */
__attribute__((constructor)) void unknown_catch_imports(void) {
  dl_iterate_phdr(search_if_changed, NULL);
}

static int has_prefix(struct dl_phdr_info *info, size_t bytes, void *prefix) {
  return starts_with(basename(info->dlpi_name), prefix);
}

bool unknown_has_runtime(const char *prefix) { return dl_iterate_phdr(has_prefix, (void *)prefix); }
