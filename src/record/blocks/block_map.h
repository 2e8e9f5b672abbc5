/* The heap's block map: one 32-bit word, (row, size), for each granule of address.
 *
 * No two blocks start in one granule, and only a block's owner touches its word, so there is no
 * lock. Words live in leaves that each cover one region and are made on demand. A block too large
 * for the word keeps its size and its site in a side array of the leaf. A small block with a site
 * is kept as a sample (record/sites/samples.h), whose id takes the row's place in the word.
 *
 * The fast path finds a leaf through `block_map_directory`, which is only a cache. A fork wipes it,
 * and that sends the child's first call down the slow path, where the child is set up. */
#pragma once

#include "base/base.h"

enum {
  BLOCK_MAP_REGION_BITS = 22,
  BLOCK_MAP_DIRECTORY_SLOTS = 1 << 15,
  BLOCK_MAP_SIZE_BITS = 14,
  BLOCK_MAP_LARGE = (1 << BLOCK_MAP_SIZE_BITS) - 1, /* as a word's size: see the side array */
  BLOCK_MAP_SAMPLE = BLOCK_MAP_LARGE - 1,           /* as a word's size: see the sample */
  BLOCK_MAP_OWN_ROW = (1 << (32 - BLOCK_MAP_SIZE_BITS)) - 1, /* a block that libc made for memspy */
};

struct block_map_slot {
  uintptr_t key;
  uintptr_t biased_words; /* where the word of address 0 would be */
};

struct heap_block {
  uint32_t row; /* 0 for none */
  size_t bytes;
  uint64_t site;  /* 0 for none */
  int64_t weight; /* what it counts for in its site */
  bool watched;   /* observers hear of its free */
};

/* An entry of a side array. */
struct block_map_large {
  uintptr_t address; /* 0 for none */
  size_t bytes;
  uint64_t site;
  int64_t weight;
  bool watched;
};

struct block_map_displaced {
  uintptr_t address;
  struct heap_block block;
};

extern INTERNAL struct block_map_slot block_map_directory[BLOCK_MAP_DIRECTORY_SLOTS];
extern INTERNAL unsigned block_map_granule_bits;

/* Granules are 32 bytes under glibc and 16 under other allocators. Those may also put 8-byte
 * blocks at odd multiples of 8: bit 3 stays in the key, so that such blocks get leaves of their
 * own. The other low bits are set, so that no key is 0. */
ALWAYS_INLINE uintptr_t block_map_key(uintptr_t address) {
  return address | ((((uintptr_t)1 << BLOCK_MAP_REGION_BITS) - 1) & ~(uintptr_t)8);
}

ALWAYS_INLINE struct block_map_slot *block_map_slot(uintptr_t address) {
  return &block_map_directory[(address >> BLOCK_MAP_REGION_BITS) % BLOCK_MAP_DIRECTORY_SLOTS];
}

/* For a word whose size is below BLOCK_MAP_SAMPLE. */
ALWAYS_INLINE struct heap_block block_map_unpack(uint32_t word) {
  return (struct heap_block){.row = word >> BLOCK_MAP_SIZE_BITS, .bytes = word & BLOCK_MAP_LARGE};
}

/* Finds the word of `address` if its leaf is in the directory. */
ALWAYS_INLINE bool block_map_try_word(uintptr_t address, uint32_t **word) {
  const struct block_map_slot *slot = block_map_slot(address);
  if (UNLIKELY(ACQUIRE(slot->key) != block_map_key(address))) return false;
  *word = (uint32_t *)(slot->biased_words + (address >> block_map_granule_bits) * sizeof **word);
  return true;
}

ALWAYS_INLINE void block_map_set_large(uint32_t *word, struct block_map_large *large,
                                       uintptr_t address, const struct heap_block *block) {
  STORE(large->address, address);
  STORE(large->bytes, block->bytes);
  STORE(large->site, block->site);
  STORE(large->weight, block->weight);
  STORE(large->watched, block->watched);
  PUBLISH(*word, block->row << BLOCK_MAP_SIZE_BITS | BLOCK_MAP_LARGE);
}

/* The entry that belongs to `address`, whose region has a leaf. It never moves. */
struct block_map_large *block_map_large(uintptr_t address);

/* Enters a block, and gives the entries that it displaces, whose frees were missed. Returns how
 * many, or -1 without memory. Without room for the block's site, it clears that. */
int block_map_put(uintptr_t address, struct heap_block *block,
                  struct block_map_displaced displaced[2]);

/* Marks a block as watched. No other thread may free it meanwhile. A small one becomes a sample
 * without a site, which keeps its free off the fast path. Returns false without room. */
bool block_map_watch(uintptr_t address);

struct heap_block block_map_get(uintptr_t address);
struct heap_block block_map_take(uintptr_t address);

/* Calls `visit` with each live block, by address within a region. Blocks that other threads change
 * meanwhile may or may not be seen. */
void block_map_walk(void (*visit)(uintptr_t address, struct heap_block block, void *context),
                    void *context);

/* The word of `address`, followed by those of the rest of its region; NULL if the region has no
 * leaf. Other threads may change them meanwhile. */
const uint32_t *block_map_words(uintptr_t address);

/* Empties the directory, where the kernel has not done so at a fork. */
void block_map_wipe_directory(void);
