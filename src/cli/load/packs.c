/* Packs are only ever appended to. Each is read once and then from where it ended, and its entries
 * are kept until the program ends. */
#include "cli/load/packs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "capture/pack.h"
#include "cli/common/cli.h"

#define MAX_PACK_BYTES GIB

struct pack {
  const char *path; /* first, as in struct packed, for by_path */
  off_t read_bytes;
  struct packed_paths paths;
};

struct packed {
  const char *path;
  struct pack_entry entry;
  const uint8_t *rest; /* NULL if it is cut short */
};

static struct arena kept;
static void *packs, *captures; /* trees, by path */

static int by_path(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void *find(void *const *tree, const char *path) {
  void **node = tfind(&path, tree, by_path);
  return node ? *node : NULL;
}

/* An item of `bytes` that starts with its path. */
static void *add(void **tree, const char *path, size_t bytes) {
  const char **item = arena_alloc(&kept, 1, bytes);
  *item = arena_printf(&kept, "%s", path);
  if (!tsearch((void *)item, tree, by_path)) cli_fail("out of memory");
  return (void *)item;
}

bool packs_is_one(const char *path) { return fnmatch("*" PACK_ENDING, path, 0) == 0; }

static int folder_length(const char *path) { return (int)(basename(path) - path); }

/* Returns the size of the entry at `at`, or 0 if it is cut short. It then still tells of a capture.
 */
static size_t index_entry(struct pack *pack, const uint8_t *at, const uint8_t *end) {
  struct pack_entry entry;
  if ((size_t)(end - at) < sizeof entry) return 0;
  const uint8_t *rest = at + sizeof entry;
  memcpy(&entry, at, sizeof entry);
  const char *name = (const char *)rest;
  if (!memchr(rest, 0, (size_t)(end - rest)) ||
      fnmatch("*" CAPTURE_EXTENSION, name, FNM_PATHNAME) != 0)
    return 0;
  const char *path = arena_printf(&kept, "%.*s%s", folder_length(pack->path), pack->path, name);
  struct packed *packed = find(&captures, path);
  if (!packed) {
    packed = add(&captures, path, sizeof *packed);
    *ARENA_APPEND(&kept, pack->paths.items, pack->paths.count) = packed->path;
  }
  bool is_whole = entry.rest_bytes <= (size_t)(end - rest);
  *packed = (struct packed){packed->path, entry, is_whole ? rest : NULL};
  return is_whole ? sizeof entry + entry.rest_bytes : 0;
}

/* A write that was cut short leaves a part of an entry, so each is found by its magic. The last may
 * be being written, and is read again next time. */
static void index_entries(struct pack *pack, const uint8_t *start, const uint8_t *end) {
  off_t offset = pack->read_bytes;
  for (const uint8_t *at = start;
       (at = memmem(at, (size_t)(end - at), PACK_MAGIC, strlen(PACK_MAGIC))); at++)
    pack->read_bytes = offset + (at - start) + (off_t)index_entry(pack, at, end);
}

static const char *read_more(struct pack *pack, int fd) {
  struct stat status;
  if (fstat(fd, &status) != 0) return strerror(errno);
  if (status.st_size > MAX_PACK_BYTES) return "it is larger than the limit of 1 GiB";
  size_t bytes = (size_t)not_below_zero(status.st_size - pack->read_bytes);
  uint8_t *more = arena_alloc(&kept, bytes + 1, 1);
  ssize_t count = pread(fd, more, bytes, pack->read_bytes);
  if (count < 0) return strerror(errno);
  index_entries(pack, more, more + count);
  return NULL;
}

const char *packs_list(struct arena *arena, const char *path, struct packed_paths *paths) {
  if (!packs) kept = cli_arena();
  struct pack *pack = find(&packs, path);
  if (!pack) pack = add(&packs, path, sizeof *pack);
  int fd = open(path, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return strerror(errno);
  const char *problem = read_more(pack, fd);
  close(fd);
  for (size_t i = 0; i < pack->paths.count; i++)
    *ARENA_APPEND(arena, paths->items, paths->count) = pack->paths.items[i];
  return problem;
}

static void read_packs_beside(const char *path) {
  struct arena arena = cli_arena();
  DIR *listing = opendir(arena_printf(&arena, "%.*s.", folder_length(path), path));
  for (const struct dirent *entry; listing && (entry = readdir(listing));)
    if (packs_is_one(entry->d_name))
      packs_list(&arena, arena_printf(&arena, "%.*s%s", folder_length(path), path, entry->d_name),
                 &(struct packed_paths){0});
  if (listing) closedir(listing);
  arena_free(&arena);
}

void *packs_take(const char *path, size_t *bytes) {
  const struct packed *packed = find(&captures, path);
  if (!packed || !packed->rest) read_packs_beside(path);
  errno = ENOENT;
  if (!(packed = find(&captures, path))) return NULL;
  *bytes = packed->entry.capture_bytes;
  bool may_be_whole =
      packed->rest && *bytes >= sizeof(struct capture_header) && *bytes <= PACK_MAX_CAPTURE_BYTES;
  uint64_t *capture = may_be_whole ? calloc(*bytes, 1) : NULL;
  if (capture && pack_read(&packed->entry, packed->rest, capture)) return capture;
  free(capture);
  errno = EBADMSG;
  return NULL;
}
