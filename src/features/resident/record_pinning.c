/* The work is by page, with vectors, since a call for each of ten million blocks would take too
 * long. The map knows a block's start only to its granule, so a page's figures can be off by 16
 * bytes, which its neighbour makes up for: sums are signed until the end. */
#include "features/resident/record_pinning.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/blocks/block_map.h"
#include "record/recorder.h"

enum {
  REGION_BYTES = 1 << BLOCK_MAP_REGION_BITS,
  MAX_SHARERS = 8, /* bounds the work for a page; a few of its blocks stand for all */
  /* glibc adds a header to the size, and rounds it up. */
  CHUNK_HEADER = 8,
  CHUNK_UNIT = 16,
  CHUNK_MIN = 32,
};

typedef int32_t lanes __attribute__((vector_size(16)));
enum { LANES = sizeof(lanes) / sizeof(int32_t) };

struct page {
  uintptr_t start, end;
  int64_t live, used; /* `used` includes the rounding */
  uint32_t row;       /* of one of its blocks; 0 for none */
  uint32_t entering_row;
  size_t word_count; /* in pinning->words */
};

static size_t footprint(size_t bytes) {
  if (!recorder.host.glibc_heap) return GREATER(bytes, 1);
  return GREATER(ROUND_UP(bytes + CHUNK_HEADER, CHUNK_UNIT), CHUNK_MIN);
}

static int64_t overlap(const struct page *page, uintptr_t start, uintptr_t end) {
  return end > start ? (int64_t)(LESSER(end, page->end) - start) : 0;
}

void pinning_finish_block(struct pinning *pinning) {
  const struct pinning_block *block = &pinning->last;
  if (block->bytes < OWNERS_MIN_BLOCK_BYTES || block->row == BLOCK_MAP_OWN_ROW) return;
  owners_add(&pinning->owners,
             (struct capture_owner){block->site ? block->site : block->row, OWNED_BLOCKS, 1,
                                    block->bytes, block->bytes - block->absent_bytes});
}

static void add_block(struct pinning *pinning, struct page *page, uintptr_t address,
                      struct heap_block block) {
  if (!block.row) return;
  struct pinning_block placed = {address + block.bytes, address + footprint(block.bytes), block.row,
                                 block.site, (int64_t)block.bytes};
  page->live += overlap(page, address, placed.live_end);
  page->used += overlap(page, address, placed.end);
  page->row = block.row;
  if (placed.end <= pinning->last.end) return;
  pinning_finish_block(pinning);
  pinning->last = placed;
}

static struct heap_block block_of(uint32_t word, uintptr_t address) {
  struct heap_block block = block_map_unpack(word);
  return block.bytes >= BLOCK_MAP_SAMPLE ? block_map_get(address) : block;
}

static int32_t sum_of(lanes values) { return values[0] + values[1] + values[2] + values[3]; }

/* Adds blocks that all end within the page. Returns false, having added none, if a word does not
 * hold its block's size. */
static bool add_small_blocks(struct page *page, const uint32_t *words, size_t count) {
  lanes live = {0}, used = {0}, large = {0};
  for (size_t i = 0; i < count; i += LANES) {
    lanes word;
    memcpy(&word, words + i, sizeof word);
    lanes bytes = word & BLOCK_MAP_LARGE;
    lanes chunk = (bytes + (CHUNK_HEADER + CHUNK_UNIT - 1)) & -CHUNK_UNIT;
    chunk += (chunk < CHUNK_MIN) & (CHUNK_MIN - CHUNK_UNIT);
    live += bytes;
    used += chunk & ~(word == 0);
    large |= bytes >= BLOCK_MAP_SAMPLE;
  }
  if (sum_of(large)) return false;
  page->live += sum_of(live);
  page->used += sum_of(recorder.host.glibc_heap ? used : live);
  return true;
}

/* Works on a copy, which other threads cannot change halfway. Returns how many words there are up
 * to the last block. */
__attribute__((no_sanitize("thread"))) static size_t copy_words(uint32_t *to, const uint32_t *from,
                                                                size_t count) {
  for (; count; count -= 2 * LANES) {
    uint64_t pairs[LANES];
    __builtin_memcpy(pairs, from + count - 2 * LANES, sizeof pairs);
    if (pairs[0] | pairs[1] | pairs[2] | pairs[3]) break;
  }
  for (size_t i = 0; i < count; i += 2 * LANES)
    __builtin_memcpy(to + i, from + i, 2 * sizeof(lanes));
  while (count && !to[count - 1]) count--;
  return count;
}

/* `first` is the address that from[0] stands for. */
static void add_words(struct pinning *pinning, struct page *page, const uint32_t *from,
                      uintptr_t first) {
  uint32_t *words = pinning->words + page->word_count;
  size_t count = copy_words(words, from, (page->end - page->start) >> block_map_granule_bits);
  if (!count) return;
  page->word_count += count;
  uint32_t last = words[--count];
  words[count] = 0;
  if (!add_small_blocks(page, words, count)) {
    for (size_t i = 0; i < count; i++) {
      uintptr_t address = first + (i << block_map_granule_bits);
      add_block(pinning, page, address, block_of(words[i], address));
    }
  }
  words[count] = last;
  uintptr_t address = first + (count << block_map_granule_bits);
  add_block(pinning, page, address, block_of(last, address));
}

/* Any one block pins the page, so the blocks share its free bytes equally. To save time, only a few
 * of them are charged, and only one if the page is nearly full. */
static void charge(struct pinning *pinning, const struct page *page, int64_t bytes) {
  uint32_t *words = pinning->words;
  size_t count = 0;
  if (bytes > (int64_t)(page->end - page->start) / 16) {
    for (size_t i = 0; i < page->word_count; i++) {
      uint32_t word = words[i];
      words[count] = word;
      count += word != 0;
    }
  }
  if (!count) {
    pinners_charge(&pinning->pinners, page->row, bytes);
    return;
  }
  size_t holders = count + (page->entering_row != 0), sharers = LESSER(holders, MAX_SHARERS);
  /* The first pick varies, or a pattern in the blocks could hide an op on every page. */
  size_t at = ((page->start * 0x9E3779B97F4A7C15) >> 32) * holders >> 32;
  int64_t share = bytes / (int64_t)sharers, odd = bytes % (int64_t)sharers;
  for (size_t i = 0; i < sharers; i++, odd = 0, at = at + 1 < holders ? at + 1 : 0)
    pinners_charge(&pinning->pinners,
                   at < count ? words[at] >> BLOCK_MAP_SIZE_BITS : page->entering_row, share + odd);
}

static void count_page(struct pinning *pinning, const struct page *page,
                       struct pinning_sums *sums) {
  int64_t bytes = (int64_t)(page->end - page->start);
  if (!page->row) {
    sums->vacant += bytes;
    sums->top_vacant += bytes;
    return;
  }
  /* Blocks overlap if one's free was missed, or came while the page was read. */
  int64_t used = LESSER(page->used, bytes + CHUNK_MIN), live = LESSER(page->live, used);
  sums->live += live;
  sums->rounding += used - live;
  sums->stranded += bytes - used;
  sums->top_vacant = 0;
  if (used != bytes) charge(pinning, page, bytes - used);
}

/* Reading a page of the map that was never written would fault it in. Returns the address that
 * pinning->map_pages begins at. */
static uintptr_t find_written_words(struct pinning *pinning, const uint32_t *words, size_t count) {
  uintptr_t start = (uintptr_t)words & -(uintptr_t)getpagesize();
  if (pinning->reads_whole_map ||
      mincore((void *)start, (uintptr_t)(words + count) - start, pinning->map_pages) != 0)
    memset(pinning->map_pages, 1, sizeof pinning->map_pages);
  return start;
}

static void measure_in_region(struct pinning *pinning, const uint8_t *resident, uintptr_t start,
                              uintptr_t end, struct pinning_sums *sums) {
  const size_t page_bytes = (size_t)getpagesize();
  const int page_bits = __builtin_ctzll(page_bytes);
  const uint32_t *words = block_map_words(start), *odd_words = block_map_words(start + 8);
  uintptr_t map_start =
      words ? find_written_words(pinning, words, (end - start) >> block_map_granule_bits) : 0;
  for (uintptr_t at = start; at < end; at += page_bytes) {
    struct page page = {at, at + page_bytes};
    if (pinning->last.end > at) {
      page.live = overlap(&page, at, pinning->last.live_end);
      page.used = overlap(&page, at, pinning->last.end);
      page.row = page.entering_row = pinning->last.row;
      if (!(*resident & 1)) pinning->last.absent_bytes += page.live;
    }
    if (pinning->last.end < page.end) {
      size_t index = (at - start) >> block_map_granule_bits;
      if (words && pinning->map_pages[((uintptr_t)(words + index) - map_start) >> page_bits] & 1)
        add_words(pinning, &page, words + index, at);
      if (odd_words) add_words(pinning, &page, odd_words + index, at + 8);
    }
    if (*resident++ & 1) count_page(pinning, &page, sums);
  }
}

static bool has_words(uintptr_t address) {
  return block_map_words(address) || block_map_words(address + 8);
}

struct pinning_sums pinning_measure(struct pinning *pinning, struct presence *presence,
                                    uintptr_t start, uintptr_t end) {
  struct pinning_sums sums = {0};
  for (uintptr_t at = start, next; at < end; at = next) {
    uintptr_t inside_end = pinning->last.live_end & -(uintptr_t)getpagesize();
    next = LESSER(ROUND_UP(at + 1, REGION_BYTES), end);
    if (inside_end >= next) {
      next = LESSER(inside_end, end);
      int64_t bytes = presence_bytes(presence, at, next);
      sums.live += bytes;
      pinning->last.absent_bytes += (int64_t)(next - at) - bytes;
      sums.top_vacant = 0;
      sums.had_blocks = true;
    } else if (pinning->last.end > at || has_words(at)) {
      measure_in_region(pinning, presence_of(presence, at, next), at, next, &sums);
      sums.had_blocks = true;
    } else {
      while (next < end && !has_words(next)) next = LESSER(next + REGION_BYTES, end);
      int64_t bytes = presence_bytes(presence, at, next);
      sums.vacant += bytes;
      sums.top_vacant += bytes;
    }
  }
  int64_t pinned = sums.live + sums.rounding + sums.stranded;
  sums.live = LESSER(sums.live, pinned);
  sums.stranded = GREATER(sums.stranded, 0);
  sums.rounding = pinned - sums.live - sums.stranded;
  return sums;
}
