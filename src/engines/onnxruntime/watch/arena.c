#include "engines/onnxruntime/watch/arena.h"

#include <string.h>

#include "capture/site.h"
#include "capture/writer.h"
#include "engines/onnxruntime/watch/format.h"
#include "facts/facts.h"
#include "features/resident/record_holes.h"
#include "guest/ranges.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/ledger/state.h"

/* Beyond this many blocks, the tensors are listed anew only after a rise of one part in so many. */
enum { MANY_BLOCKS = 4096, RISE_PART = 64 };

/* Its lock comes before the pool's. */
static struct lock lock;
static struct space *pool;
static struct ranges regions;
static struct table totals; /* the reserved bytes of each arena that has only totals */
static int64_t reserved_bytes;

/* This part starts anew in a forked child. */
static struct {
  uint32_t generation;
  struct capture_ort_arena *record;
  uint32_t open_patterns;
  int64_t growth_bytes; /* of reserved_bytes: what only patterns have needed */
  int64_t high_bytes;   /* the pool's highest level without a pattern */
  bool is_at_high, has_many_blocks;
} now;

/* Returns false, with no lock taken, if there is no room for the pool. */
static bool take_lock(void) {
  lock_take(&lock);
  if (LIKELY(now.record && now.generation == lock_generation())) return true;
  memset(&now, 0, sizeof now);
  now.generation = lock_generation();
  if (!pool) PUBLISH(pool, facts_pool(SPACE_POOL, "pool:", "onnxruntime", recorder.heap));
  registry_lock();
  if (pool && (now.record = capture_begin(RECORD_ORT_ARENA, sizeof *now.record))) {
    now.record->space = pool->id;
    now.record->reserved_bytes = reserved_bytes;
    capture_commit();
  }
  registry_unlock();
  if (!now.record) lock_release(&lock);
  return now.record;
}

static void change_reserve(int64_t bytes) {
  reserved_bytes += bytes;
  now.record->reserved_bytes = GREATER(now.record->reserved_bytes, reserved_bytes);
}

void ort_arena_add_region(uintptr_t start, size_t bytes) {
  if (!take_lock()) return;
  if (ranges_add(&regions, start, start + bytes)) change_reserve((int64_t)bytes);
  lock_release(&lock);
  holes_reserve(pool, start, bytes);
}

void ort_arena_remove_region(uintptr_t start) {
  if (!ACQUIRE(pool) || !take_lock()) return;
  struct range *region = ranges_from(&regions, start);
  bool is_region = region && region->start == start;
  if (is_region) {
    change_reserve(-(int64_t)(region->end - start));
    ranges_remove(&regions, region);
    now.growth_bytes = 0;
  }
  lock_release(&lock);
  if (is_region) holes_release(pool, start);
}

static void set_growth(int64_t bytes) {
  now.growth_bytes = bytes;
  if (reserved_bytes == now.record->reserved_bytes) now.record->pattern_growth_bytes = bytes;
}

/* Without its pattern, a run would need what the highest such run did. If that fits in the other
 * regions, beside all that is alive now, the arena has grown for the pattern alone. */
static void see_pattern(const struct ort_block *block, int64_t level_bytes) {
  int64_t growth_bytes = now.growth_bytes + (int64_t)block->grown_bytes;
  bool fits = level_bytes + now.record->tensor_bytes <= reserved_bytes - growth_bytes;
  set_growth(fits && now.record->tensor_bytes ? growth_bytes : 0);
  now.record->pattern_bytes = GREATER(now.record->pattern_bytes, (int64_t)block->bytes);
  now.open_patterns++;
  STORE(now.is_at_high, false);
}

static void see_tensor(int64_t level_bytes) {
  int64_t margin = now.has_many_blocks && !now.is_at_high ? now.high_bytes / RISE_PART : 0;
  if (now.open_patterns || level_bytes <= now.high_bytes + margin) return;
  now.high_bytes = level_bytes;
  STORE(now.is_at_high, true);
}

static struct op *untagged(void) {
  static const char name[] = "onnxruntime";
  return ops_intern(NULL, OP_LIBRARY, name, strlen(name));
}

static struct row *row_of(const struct thread *thread) {
  return space_row(pool, thread->tags.current ? thread->tags.current : untagged());
}

bool ort_arena_add(const struct thread *thread, const struct ort_block *block) {
  if (!ACQUIRE(pool) || !take_lock()) return false;
  const struct range *region = ranges_from(&regions, block->address);
  bool is_inside = region && region->start <= block->address;
  int64_t level_bytes = thread_rough_level(pool);
  if (is_inside && block->is_pattern) see_pattern(block, level_bytes);
  if (is_inside && !block->is_weight) see_tensor(level_bytes + (int64_t)block->bytes);
  lock_release(&lock);
  if (is_inside) facts_pool_alloc(row_of(thread), block->address, block->bytes);
  return is_inside;
}

static void list_tensors(struct capture_ort_arena *record) {
  struct capture_ort_tensor top[ORT_KEPT_TENSORS] = {0};
  int64_t sum = 0;
  size_t cursor = 0;
  lock_take(&pool->lock);
  for (const struct table_entry *block; (block = table_next(&pool->blocks, &cursor));) {
    const struct row *row = space_row_by_id(site_row(block->owner));
    if (row->op->role % ROLE_COUNT == ROLE_WEIGHTS) continue;
    int64_t bytes = (int64_t)block->bytes;
    sum += bytes;
    size_t at = ORT_KEPT_TENSORS - 1;
    if (bytes <= top[at].bytes) continue;
    for (; at && top[at - 1].bytes < bytes; at--) top[at] = top[at - 1];
    top[at] = (struct capture_ort_tensor){bytes, row->id};
  }
  now.has_many_blocks = table_count(&pool->blocks) > MANY_BLOCKS;
  lock_release(&pool->lock);
  /* A higher run may have used the regions that were added for a smaller one's pattern. */
  if (sum > record->tensor_bytes) set_growth(0);
  record->tensor_bytes = sum;
  memcpy(record->tensors, top, sizeof top);
}

void ort_arena_remove(uintptr_t address) {
  if (!ACQUIRE(pool)) return;
  if (LOAD(now.is_at_high) && take_lock()) {
    if (now.is_at_high) list_tensors(now.record);
    STORE(now.is_at_high, false);
    lock_release(&lock);
  }
  blocks_remove(pool, address);
}

void ort_arena_fail(const struct thread *thread, size_t bytes) {
  if (!take_lock()) return;
  lock_release(&lock);
  failures_add(row_of(thread), bytes);
}

void ort_arena_end_pattern(void) {
  if (!take_lock()) return;
  if (now.open_patterns) now.open_patterns--;
  lock_release(&lock);
}

/* One block stands for all of an arena's. It has the highest size for a moment, to set the peak. */
void ort_arena_set_totals(uintptr_t arena, struct ort_totals given) {
  if (!take_lock()) return;
  now.record->has_only_totals = true;
  struct table_entry *known = table_find(&totals, arena);
  change_reserve(given.reserved_bytes - (known ? (int64_t)known->bytes : 0));
  if (known) table_remove(&totals, known);
  if (given.reserved_bytes)
    table_add(&totals, (struct table_entry){arena, (uint64_t)given.reserved_bytes, 1});
  lock_release(&lock);
  struct row *row = space_row(pool, untagged());
  const int64_t sizes[] = {given.most_used_bytes, given.used_bytes};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    blocks_remove(pool, arena);
    if (sizes[i] > 0) blocks_add(row, arena, (size_t)sizes[i]);
  }
}
