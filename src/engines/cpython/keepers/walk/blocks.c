#include "engines/cpython/keepers/walk/blocks.h"

#include "engines/cpython/keepers/walk/types.h"
#include "record/blocks/block_map.h"
#include "record/blocks/mappings.h"
#include "record/threads/guard.h"

enum {
  SMALLEST_PAGE = 4096,
  /* A pointer may lie this far into its block: behind the headers of Python's debug hooks or of
   * std::make_shared, behind a count of a shared segment's users, or at the next cache line. */
  MAX_HEADER_BYTES = 64,
  ALIGNMENT = 16,
};

static bool may_be_block(uintptr_t address) {
  return address >= SMALLEST_PAGE && address % sizeof(void *) == 0 && !(address >> 56);
}

size_t block_heap_bytes(uintptr_t address) {
  return may_be_block(address) ? block_map_get(address).bytes : 0;
}

/* The block that `address` lies in, near its start. The map knows a start only to its granule, so
 * the block must reach a little further than `before` says. */
static struct heap_block find_around(uintptr_t address, size_t *before) {
  for (*before = 0; *before <= MAX_HEADER_BYTES; *before += ALIGNMENT) {
    struct heap_block found = block_map_get(address - *before);
    if (!found.row) continue;
    if (!*before || found.bytes > *before + ALIGNMENT) return found;
    break;
  }
  return (struct heap_block){0};
}

size_t block_heap_bytes_from(uintptr_t address) {
  size_t before, bytes = may_be_block(address) ? find_around(address, &before).bytes : 0;
  return bytes ? bytes - before : 0;
}

static struct block in_heap(uintptr_t address) {
  size_t before;
  struct heap_block found = find_around(address, &before);
  if (!found.row) return (struct block){0};
  uintptr_t start = (address - before) >> block_map_granule_bits << block_map_granule_bits;
  return (struct block){start | (address & 8) | KEY_HEAP, found.site, found.weight};
}

/* The keys of a program's own pool may be handles. */
static struct block in_tables(uintptr_t address, bool is_object) {
  struct block block = {0};
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    if (!LOAD(space->blocks.slots) || (is_object && space->kind != SPACE_SAMPLED) ||
        (block.key && !space->inside))
      continue;
    GUARDED(guard) {
      lock_take(&space->lock);
      const struct table_entry *entry = table_find(&space->blocks, address);
      if (entry) block = (struct block){address | KEY_TABLE, entry->owner, (int64_t)entry->bytes};
      lock_release(&space->lock);
    }
  }
  return block;
}

/* An allocator's first block also lies near the start of a mapping, so only shared memory may have
 * a header. */
static struct block in_mapping(uintptr_t address) {
  struct mapping_span span = {0};
  size_t header = address % SMALLEST_PAGE;
  if (header > MAX_HEADER_BYTES || !graph_spend(32)) return (struct block){0};
  GUARDED(guard) span = mappings_find(address);
  if (span.start != address - header ||
      !(span.kind == MAPPING_SHARED || (span.kind == MAPPING_MEMORY && !header)))
    return (struct block){0};
  return (struct block){span.start | KEY_MAPPING, span.site, (int64_t)(span.end - span.start)};
}

struct block block_of(uintptr_t address, enum node_kind kind) {
  if (!may_be_block(address)) return (struct block){0};
  if (kind >= NODE_NATIVE) return in_heap(address);
  if (kind == NODE_OBJECT) address -= type_of(address)->header_bytes;
  struct block block = in_tables(address, kind == NODE_OBJECT);
  /* In a free-threaded build, a list's items follow their count. */
  if (!block.key && kind == NODE_MEMORY && python_layout.free_threaded)
    block = in_tables(address - sizeof(size_t), true);
  if (!block.key) block = in_heap(address);
  return block.key || kind == NODE_OBJECT ? block : in_mapping(address);
}
