#include "loader/symbols.h"

#include <dlfcn.h>
#include <string.h>

#include "capture/writer.h"
#include "loader/dynamic.h"
#include "record/recorder.h"
#include "record/threads/callers.h"

enum { MAX_SCOPE = 96 };

static size_t initial_count;

static const struct link_map *ourselves(void) { return symbols_object_at(&initial_count); }

bool symbols_is_ours(const void *address) { return symbols_object_at(address) == ourselves(); }

enum reach { REACH_FIRST, REACH_NEXT, REACH_SCOPE, REACH_PLUGIN, REACH_ANYWHERE };

/* Walking a scope costs far more than a lookup, so one walk serves many names. */
struct search {
  enum reach reach;
  const struct link_map *object;
  const char *const *names;
  void **found; /* by name; only those that are NULL are looked for */
  size_t count;
};

static bool is_done(const struct search *search) {
  size_t i = 0;
  while (i < search->count && search->found[i]) i++;
  return i == search->count;
}

static void search_object(const struct search *search, const struct link_map *object) {
  struct dynamic_tables tables = dynamic_tables(object);
  for (size_t i = 0; i < search->count; i++)
    if (!search->found[i]) search->found[i] = symbols_in_tables(object, &tables, search->names[i]);
}

static const struct link_map *first_object(void) {
  const struct link_map *object = ourselves();
  while (object->l_prev) object = object->l_prev;
  return object;
}

static void search_list(struct search *search) {
  const struct link_map *self = ourselves(), *object = first_object();
  size_t limit = search->reach == REACH_ANYWHERE ? SIZE_MAX : initial_count;
  bool past_self = false;
  for (size_t i = 0; object && i < limit && !is_done(search); object = object->l_next, i++) {
    if (search->reach == REACH_FIRST ||
        (object != self && (past_self || search->reach == REACH_ANYWHERE)))
      search_object(search, object);
    past_self |= object == self;
  }
}

static const struct link_map *find_needed(const char *needed) {
  const struct link_map *object;
  const char *name = basename(needed);
  for (object = first_object(); object; object = object->l_next)
    if (strcmp(name, symbols_object_name(object)) == 0) return object;
  for (object = first_object(); object; object = object->l_next) {
    const char *soname = dynamic_tables(object).soname;
    if (soname && strcmp(needed, soname) == 0) break;
  }
  return object;
}

static bool needs(const struct link_map *object, const char *name, const char *soname) {
  const char *strings = dynamic_table(object, DT_STRTAB);
  for (const ElfW(Dyn) *entry = NULL;
       strings && (entry = dynamic_next(object, entry, DT_NEEDED));) {
    const char *needed = basename(strings + entry->d_un.d_val);
    if (strcmp(needed, name) == 0 || (soname && strcmp(needed, soname) == 0)) return true;
  }
  return false;
}

/* An object comes later in the list than the one that it was loaded for. */
static const struct link_map *plugin_of(const struct link_map *object) {
  const char *name = symbols_object_name(object), *soname = dynamic_tables(object).soname;
  for (const struct link_map *at = first_object(); at && at != object; at = at->l_next)
    if (needs(at, name, soname)) return plugin_of(at);
  return object;
}

static void search_scope(struct search *search) {
  const struct link_map *scope[MAX_SCOPE] = {search->object};
  for (size_t at = 0, count = 1; at < count && scope[at]; at++) {
    if (scope[at] == ourselves()) continue;
    search_object(search, scope[at]);
    if (is_done(search)) return;
    const char *strings = dynamic_table(scope[at], DT_STRTAB);
    for (const ElfW(Dyn) *entry = NULL;
         strings && (entry = dynamic_next(scope[at], entry, DT_NEEDED));) {
      if (count == MAX_SCOPE) break;
      const struct link_map *needed = find_needed(strings + entry->d_un.d_val);
      size_t known = 0;
      while (known < count && scope[known] != needed) known++;
      if (needed && known == count) scope[count++] = needed;
    }
  }
}

/* dl_iterate_phdr serves only to hold the lock on the list of objects. */
static int search_locked(struct dl_phdr_info *info, size_t size, void *context) {
  (void)info, (void)size;
  struct search *search = context;
  if (search->reach == REACH_PLUGIN) {
    search->object = plugin_of(search->object);
  } else {
    (search->reach == REACH_SCOPE ? search_scope : search_list)(search);
  }
  return 1;
}

static void extend(struct search *search, enum reach reach) {
  if (is_done(search)) return;
  search->reach = reach;
  /* A thread that vanished in a fork may have held the loader's lock, which then stays taken. So a
   * forked child searches without the lock, until a dlclose shows that it is free. */
  if (!callers_have_unloaded() && (!recorder_is_ready() || capture_header->forked)) {
    search_locked(NULL, 0, search);
  } else {
    dl_iterate_phdr(search_locked, search);
  }
}

static void *find(enum reach reach, const struct link_map *object, const char *name) {
  void *found = NULL;
  extend(&(struct search){.object = object, .names = &name, .found = &found, .count = 1}, reach);
  return found;
}

void *symbols_first(const char *name) { return find(REACH_FIRST, NULL, name); }

void *symbols_next(const char *name) { return find(REACH_NEXT, NULL, name); }

void *symbols_in_scope(const struct link_map *object, const char *name) {
  return object ? find(REACH_SCOPE, object, name) : NULL;
}

void symbols_all_for_caller(const void *caller, const char *const *names, size_t count,
                            void **found) {
  for (size_t i = 0; i < count; i++) found[i] = NULL;
  struct search search = {REACH_NEXT, symbols_object_at(caller), names, found, count};
  extend(&search, REACH_NEXT);
  if (search.object) {
    extend(&search, REACH_PLUGIN);
    extend(&search, REACH_SCOPE);
  }
  extend(&search, REACH_ANYWHERE);
}

void *symbols_for_caller(const void *caller, const char *name) {
  void *found;
  symbols_all_for_caller(caller, &name, 1, &found);
  return found;
}

bool symbols_we_are_preloaded(void) { return symbols_next("__libc_start_main") != NULL; }

static int count_object(struct dl_phdr_info *info, size_t size, void *count) {
  (void)info, (void)size;
  ++*(size_t *)count;
  return 0;
}

void symbols_start(void) {
  if (!initial_count) dl_iterate_phdr(count_object, &initial_count);
}
