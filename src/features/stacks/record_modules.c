/* A library is recognised by what it is, each time, and never by its address alone: libraries are
 * also unloaded by calls that no hook sees, and another then takes their place. The list only
 * grows, under the registry lock, and is read without one. */
#include "features/stacks/record_modules.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/stacks/format.h"
#include "guest/lock.h"
#include "guest/private_memory.h"
#include "guest/proc/smaps.h"

enum { SMALLEST_PAGE = 4096 };

static struct module {
  uint64_t key;
  const struct capture_module *original; /* private, for the capture of a forked child */
} * modules;
static uint32_t module_count;

/* Under the registry lock, which keeps them off a stack that may be small. */
static struct smaps_buffers maps_buffers;
static char found_path[PATH_MAX];

static void keep_path_at(const struct smaps_area *area, const char *path, void *address) {
  bool inside = area->start <= (uintptr_t)address && (uintptr_t)address < area->end;
  if (inside && *path == '/' && strlen(path) < sizeof found_path)
    memcpy(found_path, path, strlen(path) + 1);
}

static size_t find_segments(const struct dl_find_object *object, const ElfW(Phdr) * *segments) {
  if (!*object->dlfo_link_map->l_name) {
    *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    return getauxval(AT_PHNUM);
  }
  const ElfW(Ehdr) *header = object->dlfo_map_start;
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return 0;
  *segments = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
  return header->e_phoff + header->e_phnum * sizeof **segments <= SMALLEST_PAGE ? header->e_phnum
                                                                                : 0;
}

static bool is_loaded(const ElfW(Phdr) * part, const ElfW(Phdr) * segments, size_t count) {
  for (const ElfW(Phdr) *at = segments; at < segments + count; at++)
    if (at->p_type == PT_LOAD && at->p_flags & PF_R && at->p_vaddr <= part->p_vaddr &&
        part->p_vaddr + part->p_filesz <= at->p_vaddr + at->p_filesz)
      return true;
  return false;
}

/* From memory, so it is that of the code that runs, whatever became of the file. */
static void read_build_id(const struct dl_find_object *object, struct capture_module *module) {
  const ElfW(Phdr) *segments = NULL;
  size_t count = find_segments(object, &segments);
  for (size_t i = 0; i < count; i++) {
    if (segments[i].p_type != PT_NOTE || !is_loaded(&segments[i], segments, count)) continue;
    const char *notes = (const char *)(object->dlfo_link_map->l_addr + segments[i].p_vaddr);
    size_t unit = segments[i].p_align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= segments[i].p_filesz;) {
      memcpy(&note, notes + at, sizeof note);
      size_t name = at + sizeof note, content = ROUND_UP(name + note.n_namesz, unit);
      if (content + note.n_descsz > segments[i].p_filesz) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
          memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
          note.n_descsz <= sizeof module->build_id) {
        module->build_id_bytes = note.n_descsz;
        memcpy(module->build_id, notes + content, note.n_descsz);
        return;
      }
      at = ROUND_UP(content + note.n_descsz, unit);
    }
  }
}

static void read_file_identity(const char *path, struct capture_module *module) {
  struct stat file;
  bool exists = stat(path, &file) == 0;
  module->file_bytes = exists ? file.st_size : 0;
  module->modified_ns = exists ? file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec : 0;
}

static bool write_module(const struct capture_module *original) {
  size_t bytes = sizeof *original + strlen(original->path) + 1;
  struct capture_module *record = capture_begin(RECORD_MODULE, bytes);
  if (!record) return false;
  struct capture_record framing = record->record;
  memcpy(record, original, bytes);
  record->record = framing;
  capture_commit();
  return true;
}

static uint32_t find_module(uint64_t key) {
  for (uint32_t id = 0, count = ACQUIRE(module_count); id < count; id++)
    if (modules[id].key == key) return id;
  return FRAME_NO_MODULE;
}

static uint32_t add_module(uint64_t key, const struct capture_module *identity, const char *path,
                           const void *address) {
  if (!modules) modules = private_alloc(CAPTURE_MAX_MODULES * sizeof *modules);
  if (!modules || module_count == CAPTURE_MAX_MODULES) return FRAME_NO_MODULE;
  /* The kernel's path is absolute, and leads nowhere if the file was replaced after loading. */
  *found_path = 0;
  if (*path != '/' || !identity->build_id_bytes)
    smaps_read(SMAPS_WITHOUT_COUNTS, &maps_buffers, keep_path_at, (void *)address);
  if (*found_path) path = found_path;
  if (!*path) path = (const char *)getauxval(AT_EXECFN);

  size_t length = strnlen(path, PATH_MAX - 1);
  struct capture_module *original = private_alloc(sizeof *original + length + 1);
  if (!original) return FRAME_NO_MODULE;
  *original = *identity;
  memcpy(original->path, path, length);
  if (!identity->build_id_bytes) read_file_identity(found_path, original);
  if (!write_module(original)) return FRAME_NO_MODULE;
  modules[module_count] = (struct module){key, original};
  PUBLISH(module_count, module_count + 1);
  return module_count - 1;
}

static uint32_t module_id(const struct dl_find_object *object, const void *address) {
  const char *path = object->dlfo_link_map->l_name;
  struct capture_module identity = {0};
  read_build_id(object, &identity);
  if (!identity.build_id_bytes && *path) read_file_identity(path, &identity);
  uint64_t key = modules_mix(modules_mix(1, identity.file_bytes), identity.modified_ns);
  for (size_t i = 0; i < identity.build_id_bytes; i++) key = modules_mix(key, identity.build_id[i]);
  for (const char *at = path; *at; at++) key = modules_mix(key, (uint8_t)*at);

  uint32_t id = find_module(key);
  if (LIKELY(id != FRAME_NO_MODULE)) return id;
  registry_lock();
  if ((id = find_module(key)) == FRAME_NO_MODULE) id = add_module(key, &identity, path, address);
  registry_unlock();
  return id;
}

/* The program and libc are never unloaded, and nearly every stack has both. */
static uint32_t recognise(const struct dl_find_object *object, const void *address) {
  static uint32_t lasting[2]; /* ids + 1 */
  uintptr_t in_libc = (uintptr_t)gnu_get_libc_version();
  bool is_libc =
      in_libc >= (uintptr_t)object->dlfo_map_start && in_libc < (uintptr_t)object->dlfo_map_end;
  if (!is_libc && *object->dlfo_link_map->l_name) return module_id(object, address);
  uint32_t known = ACQUIRE(lasting[is_libc]), id = known ? known - 1 : module_id(object, address);
  if (!known && id != FRAME_NO_MODULE) PUBLISH(lasting[is_libc], id + 1);
  return id;
}

void modules_locate(struct trace *trace) {
  const struct link_map *previous = NULL;
  uint64_t id = FRAME_NO_MODULE;
  for (uint64_t *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
    struct dl_find_object object;
    const struct link_map *map =
        _dl_find_object((void *)*frame, &object) == 0 ? object.dlfo_link_map : NULL;
    if (map != previous) id = map ? recognise(&object, (void *)*frame) : FRAME_NO_MODULE;
    previous = map;
    uint64_t offset = map && id != FRAME_NO_MODULE ? *frame - map->l_addr : 0;
    *frame = id * ((uint64_t)1 << FRAME_OFFSET_BITS) + offset;
  }
}

bool modules_restart(void) {
  for (uint32_t id = 0; id < module_count; id++)
    if (!write_module(modules[id].original)) return false;
  return true;
}
