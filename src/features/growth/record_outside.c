/* Memory that no space holds: RSS itself, and the threads and mapped files that may explain its
 * growth; and shared memory that was made here and outlives its mapping. */
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/growth/record.h"
#include "features/peak_rss/record.h"
#include "record/blocks/block_map.h"
#include "record/blocks/mappings.h"
#include "record/ledger/state.h"

#define SHARED_FOLDER "/dev/shm/" /* a file in any other tmpfs may well be the program's output */

enum { MAX_FOLLOWED = 1 << 16, FILE_TIME_ERROR_NS = 20000000 };

struct segment {
  uint64_t site;
  uintptr_t start; /* where it was last mapped, and that mapping's stamp */
  uint64_t stamp;
  struct segment *next_spare;
  char path[sizeof SHARED_FOLDER + NAME_MAX]; /* empty for System V */
};

typedef void visitor(enum part_kind kind, uint64_t site, int64_t amount);

/* Held with signals blocked, and taken before the lock of the mappings. */
static struct lock lock;
static struct state {
  struct table stacks;   /* by their block. bytes: what the block map says of it; owner: the site */
  struct table segments; /* by twice the inode, or twice the id plus one; owner: the segment */
  struct segment *spare;
} state;

void outside_restart(void) { state = (struct state){0}; }

static uint64_t identify(uintptr_t block) {
  struct heap_block found = block_map_get(block);
  return (uint64_t)found.bytes << SPACE_ROW_BITS | found.row;
}

void outside_add_thread(uintptr_t block, uint64_t site) {
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  struct table_entry stack = {block, identify(block), site},
                     *old = table_find(&state.stacks, block);
  if (old) *old = stack;
  if (!old && table_count(&state.stacks) < MAX_FOLLOWED) table_add(&state.stacks, stack);
  lock_release(&lock);
  sys_restore_signals(mask);
}

/* -1 once it is gone. */
static int64_t size_of(uint64_t key, const struct segment *segment) {
  struct stat file;
  struct shmid_ds status;
  if (key % 2) return shmctl((int)(key / 2), IPC_STAT, &status) ? -1 : (int64_t)status.shm_segsz;
  return stat(segment->path, &file) || 2 * file.st_ino != key ? -1 : file.st_blocks * 512;
}

static void add_segment(uint64_t key, uintptr_t start, int fd) {
  const struct table_entry *known = table_find(&state.segments, key);
  if (!state.spare && !(state.spare = private_alloc(sizeof *state.spare))) return;
  struct segment *segment = known ? (struct segment *)known->owner : state.spare;
  struct mapping_span mapping = mappings_find(start);
  segment->start = start;
  segment->stamp = mapping.stamp;
  if (known || !mapping.site || table_count(&state.segments) == MAX_FOLLOWED) return;
  char link[48];
  (void)snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
  memset(segment->path, 0, sizeof segment->path);
  if (fd >= 0 && (readlink(link, segment->path, sizeof segment->path - 1) < 0 ||
                  strncmp(segment->path, SHARED_FOLDER, strlen(SHARED_FOLDER)) != 0))
    return;
  segment->site = mapping.site;
  if (table_add(&state.segments, (struct table_entry){key, 0, (uintptr_t)segment}))
    state.spare = segment->next_spare;
}

void outside_add_segment(uintptr_t start, int fd, int id) {
  struct stat file;
  if (fd >= 0 && (fstat(fd, &file) || !file.st_nlink ||
                  file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec <
                      capture_header->start_unix_ns - FILE_TIME_ERROR_NS))
    return;
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  add_segment(fd >= 0 ? 2 * file.st_ino : 2 * (uint64_t)id + 1, start, fd);
  lock_release(&lock);
  sys_restore_signals(mask);
}

static void visit_file(uint64_t site, size_t bytes, void *visit) {
  (*(visitor **)visit)(HELD_IN_FILES, site, (int64_t)bytes);
}

/* A table must not change while it is walked, so those that stay move to a new one. */
static void keep_only(struct table *table, bool (*stays)(const struct table_entry *entry)) {
  struct table kept = {0};
  size_t cursor = 0;
  for (const struct table_entry *entry; (entry = table_next(table, &cursor));)
    if (stays(entry)) table_add(&kept, *entry);
  table_clear(table);
  *table = kept;
}

static bool stack_exists(const struct table_entry *stack) {
  return identify(stack->key) == stack->bytes;
}

static bool segment_exists(const struct table_entry *entry) {
  struct segment *segment = (struct segment *)entry->owner;
  if ((int64_t)entry->bytes >= 0) return true;
  segment->next_spare = state.spare;
  state.spare = segment;
  return false;
}

/* While a segment is mapped, the space of shared memory counts it. */
static void visit_segments(visitor *visit) {
  size_t cursor = 0, gone = 0;
  for (struct table_entry *entry; (entry = table_next(&state.segments, &cursor));) {
    const struct segment *segment = (struct segment *)entry->owner;
    int64_t bytes = (int64_t)(entry->bytes = (uint64_t)size_of(entry->key, segment));
    gone += bytes < 0;
    if (bytes > 0 && mappings_find(segment->start).stamp != segment->stamp)
      visit(HELD_BY_SITE, segment->site, bytes);
  }
  if (gone) keep_only(&state.segments, segment_exists);
}

void outside_each(visitor *visit) {
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  if (!sys_is_restricted()) visit_segments(visit);
  size_t cursor = 0, gone = 0;
  for (const struct table_entry *stack; (stack = table_next(&state.stacks, &cursor));) {
    if (stack_exists(stack)) visit(HELD_IN_THREADS, stack->owner, 1);
    gone += !stack_exists(stack);
  }
  if (gone > table_count(&state.stacks) / 2) keep_only(&state.stacks, stack_exists);
  lock_release(&lock);
  mappings_each(MAPPING_FILE, visit_file, (void *)&visit);
  if (recorder_has(FEATURE_RESIDENT)) visit(HELD_RESIDENT, 0, rss_read().anonymous_bytes);
  sys_restore_signals(mask);
}
