#include "record/blocks/block_map.h"

#include <sys/mman.h>

#include "base/sys.h"
#include "guest/lock.h"
#include "guest/private_memory.h"
#include "record/sites/samples.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* Two large blocks cannot start in one window. */
enum {
  REGION_BYTES = 1 << BLOCK_MAP_REGION_BITS,
  WINDOW_BYTES = 1 << BLOCK_MAP_SIZE_BITS,
  BUCKETS = 1 << 12,
  MAX_LEAVES_PER_MAPPING = 64,
};

struct leaf {
  uintptr_t key;
  uint32_t *words;
  struct block_map_large *large;
  struct leaf *next_in_bucket, *next;
};

/* Aligned to the largest page size, so that it can be wiped alone. */
struct block_map_slot block_map_directory[BLOCK_MAP_DIRECTORY_SLOTS]
    __attribute__((aligned(64 << 10)));
HOT_DATA unsigned block_map_granule_bits = 4;

static struct leaf *buckets[BUCKETS], *leaves;

static size_t words_bytes(void) {
  return (REGION_BYTES >> block_map_granule_bits) * sizeof(uint32_t);
}

static struct leaf **bucket_of(uintptr_t address) {
  return &buckets[(address >> BLOCK_MAP_REGION_BITS) % BUCKETS];
}

static struct leaf *search(uintptr_t address) {
  struct leaf *leaf = ACQUIRE(*bucket_of(address));
  while (leaf && leaf->key != block_map_key(address)) leaf = leaf->next_in_bucket;
  return leaf;
}

/* Leaves are mapped in batches, which spares the program's limit on mappings. */
static uint32_t *new_words(void) {
  static char *spare;
  static size_t spare_count, made;
  if (spare_count == 0) {
    size_t count = LESSER(made / 4 + 1, MAX_LEAVES_PER_MAPPING);
    if (!(spare = private_map(count * words_bytes()))) return NULL;
    spare_count = count;
  }
  made++;
  return (uint32_t *)(spare + --spare_count * words_bytes());
}

static struct leaf *add_leaf(uintptr_t address) {
  struct leaf *leaf = private_alloc(sizeof *leaf);
  if (!leaf || !(leaf->words = new_words()) ||
      !(leaf->large = private_alloc(REGION_BYTES / WINDOW_BYTES * sizeof *leaf->large)))
    return NULL;
  leaf->key = block_map_key(address);
  leaf->next_in_bucket = *bucket_of(address);
  leaf->next = leaves;
  PUBLISH(leaves, leaf);
  PUBLISH(*bucket_of(address), leaf);
  return leaf;
}

static uintptr_t region_of(const struct leaf *leaf) { return leaf->key & -(uintptr_t)REGION_BYTES; }

/* The region of NULL stays out, so that the fast path need not test for a failure. */
static bool may_have_slot(uintptr_t address) { return !(address & 8) && address >= REGION_BYTES; }

/* A slot keeps its first leaf, so that its two words never disagree. Regions 128 GiB apart share a
 * slot, and the later one stays on the slow path. */
static struct leaf *find_leaf(uintptr_t address, bool create) {
  struct leaf *leaf = search(address);
  struct block_map_slot *slot = block_map_slot(address);
  if (LIKELY(leaf ? LOAD(slot->key) || !may_have_slot(address) : !create)) return leaf;
  registry_lock();
  if (((leaf = search(address)) || (leaf = add_leaf(address))) && !slot->key &&
      may_have_slot(address)) {
    slot->biased_words =
        (uintptr_t)leaf->words - (region_of(leaf) >> block_map_granule_bits) * sizeof *leaf->words;
    PUBLISH(slot->key, leaf->key);
  }
  registry_unlock();
  return leaf;
}

static uint32_t *word_of(const struct leaf *leaf, uintptr_t address) {
  return &leaf->words[address % REGION_BYTES >> block_map_granule_bits];
}

static struct block_map_large *large_of(const struct leaf *leaf, uintptr_t address) {
  return &leaf->large[address % REGION_BYTES / WINDOW_BYTES];
}

ALWAYS_INLINE struct heap_block expand(const struct leaf *leaf, uintptr_t address, uint32_t word) {
  struct heap_block block = block_map_unpack(word);
  if (block.bytes == BLOCK_MAP_LARGE) {
    const struct block_map_large *large = large_of(leaf, address);
    return (struct heap_block){block.row, LOAD(large->bytes), LOAD(large->site),
                               LOAD(large->weight), LOAD(large->watched)};
  }
  if (block.bytes != BLOCK_MAP_SAMPLE) return block;
  struct sample sample = samples_get(block.row);
  return (struct heap_block){sample.row, sample.bytes, sample.site, sample.weight, sample.watched};
}

static struct heap_block get(const struct leaf *leaf, uintptr_t address) {
  return expand(leaf, address, ACQUIRE(*word_of(leaf, address)));
}

ALWAYS_INLINE struct heap_block take(const struct leaf *leaf, uintptr_t address) {
  uint32_t word = ACQUIRE(*word_of(leaf, address));
  if (!word) return (struct heap_block){0};
  struct heap_block block = expand(leaf, address, word), packed = block_map_unpack(word);
  STORE(*word_of(leaf, address), 0);
  if (packed.bytes == BLOCK_MAP_LARGE) STORE(large_of(leaf, address)->address, 0);
  if (packed.bytes == BLOCK_MAP_SAMPLE) samples_drop(packed.row);
  return block;
}

static uint32_t small_word(struct heap_block *block) {
  uint32_t id = 0;
  if (block->site || block->watched)
    id = samples_keep((struct sample){block->site, block->weight, block->row,
                                      (uint32_t)block->bytes, 0, block->watched});
  if (id) return id << BLOCK_MAP_SIZE_BITS | BLOCK_MAP_SAMPLE;
  block->site = 0;
  return block->row << BLOCK_MAP_SIZE_BITS | (uint32_t)block->bytes;
}

int block_map_put(uintptr_t address, struct heap_block *block,
                  struct block_map_displaced displaced[2]) {
  const struct leaf *leaf = find_leaf(address, true);
  if (!leaf) return -1;
  int count = 0;
  uint32_t *word = word_of(leaf, address);
  if (UNLIKELY(LOAD(*word)))
    displaced[count++] = (struct block_map_displaced){address, take(leaf, address)};
  if (block->bytes < BLOCK_MAP_SAMPLE) {
    PUBLISH(*word, small_word(block));
    return count;
  }
  struct block_map_large *large = large_of(leaf, address);
  uintptr_t stale = LOAD(large->address);
  if (UNLIKELY(stale)) {
    displaced[count] = (struct block_map_displaced){stale, take(leaf, stale)};
    count += displaced[count].block.row != 0;
  }
  block_map_set_large(word, large, address, block);
  return count;
}

struct block_map_large *block_map_large(uintptr_t address) {
  return large_of(search(address), address);
}

bool block_map_watch(uintptr_t address) {
  const struct leaf *leaf = search(address);
  uint32_t *word = leaf ? word_of(leaf, address) : NULL;
  struct heap_block block = block_map_unpack(word ? ACQUIRE(*word) : 0);
  if (!block.row) return false;
  if (block.bytes == BLOCK_MAP_LARGE) {
    STORE(large_of(leaf, address)->watched, true);
  } else if (block.bytes == BLOCK_MAP_SAMPLE) {
    samples_watch(block.row);
  } else {
    block.watched = true;
    PUBLISH(*word, small_word(&block));
    return block_map_unpack(LOAD(*word)).bytes == BLOCK_MAP_SAMPLE;
  }
  return true;
}

struct heap_block block_map_get(uintptr_t address) {
  const struct leaf *leaf = search(address);
  return leaf ? get(leaf, address) : (struct heap_block){0};
}

struct heap_block block_map_take(uintptr_t address) {
  const struct leaf *leaf = find_leaf(address, false);
  return leaf ? take(leaf, address) : (struct heap_block){0};
}

const uint32_t *block_map_words(uintptr_t address) {
  const struct leaf *leaf = search(address);
  return leaf ? word_of(leaf, address) : NULL;
}

enum { STRIDE_WORDS = 32 };

/* Most of a leaf is empty. A word that changes meanwhile may be read either way. */
__attribute__((no_sanitize("thread"))) static bool stride_is_empty(const uint32_t *words) {
  uint32_t any = 0;
  for (size_t i = 0; i < STRIDE_WORDS; i++) any |= words[i];
  return !any;
}

void block_map_walk(void (*visit)(uintptr_t address, struct heap_block block, void *context),
                    void *context) {
  for (const struct leaf *leaf = ACQUIRE(leaves); leaf; leaf = leaf->next) {
    /* Maps the zero page in one call, not by a fault for each untouched page. */
    if (!sys_may_be_filtered()) madvise(leaf->words, words_bytes(), MADV_POPULATE_READ);
    for (size_t first = 0; first < words_bytes() / sizeof *leaf->words; first += STRIDE_WORDS) {
      if (stride_is_empty(leaf->words + first)) continue;
      for (size_t i = first; i < first + STRIDE_WORDS; i++) {
        uintptr_t address = region_of(leaf) + (i << block_map_granule_bits) + (leaf->key & 8);
        struct heap_block block = get(leaf, address);
        if (block.row && block.row != BLOCK_MAP_OWN_ROW) visit(address, block, context);
      }
    }
  }
}

void block_map_wipe_directory(void) {
  for (const struct leaf *leaf = leaves; leaf; leaf = leaf->next)
    block_map_slot(leaf->key)->key = 0;
}
