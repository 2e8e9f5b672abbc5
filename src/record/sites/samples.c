#include "record/sites/samples.h"

#include "record/sites/sites.h"

/* Windows start narrow, so that a program that allocates little still gets some samples. */
enum {
  FIRST_WINDOW_BITS = 15,
  DENSE_WINDOW_BITS = 16,
  STEADY_WINDOW_BITS = 19,
  SAMPLES_PER_WIDTH = 64,
  MAX_EXTRA_BITS = 5,
  MAX_SAMPLES = 1 << SITE_ROW_BITS,
  CHUNK_SAMPLES = 512,
};

static uint32_t taken_count, extra_bits;

int64_t samples_weigh(struct sampler *sampler, bool is_dense) {
  if (sites_min_exact_bytes == SIZE_MAX) {
    sampler->until_pick = INT64_MAX / 2;
    return 0;
  }
  uint32_t bits = FIRST_WINDOW_BITS + LOAD(taken_count) / SAMPLES_PER_WIDTH;
  bool is_steady = bits >= STEADY_WINDOW_BITS;
  if (is_steady) bits = (is_dense ? DENSE_WINDOW_BITS : STEADY_WINDOW_BITS) + LOAD(extra_bits);
  sites_note_window(sampler->window);
  int64_t weight = sampler_weigh(sampler, (uint32_t)1 << bits);
  if (weight && !is_steady) SHARED_ADD(taken_count, 1);
  return weight;
}

void samples_thin_out(bool over_budget) {
  static uint32_t calls;
  if (SHARED_ADD(calls, 1) % SAMPLES_PER_WIDTH) return;
  uint32_t bits = LOAD(extra_bits);
  if (over_budget && bits < MAX_EXTRA_BITS) STORE(extra_bits, bits + 1);
  if (!over_budget && bits > 0) STORE(extra_bits, bits - 1);
}

static struct sample *chunks[MAX_SAMPLES / CHUNK_SAMPLES];
static uint32_t last_id;
/* The first free id, below a count of changes. The count keeps a slow thread from mistaking a list
 * that has changed and come back for the one that it read. */
static uint64_t free_list;

static struct sample *slot_of(uint32_t id) {
  return &ACQUIRE(chunks[id / CHUNK_SAMPLES])[id % CHUNK_SAMPLES];
}

/* The release of each change pairs with the acquire of the next. */
static bool set_first_free(uint64_t *seen, uint32_t id) {
  return __atomic_compare_exchange_n(&free_list, seen, ((*seen >> 32) + 1) << 32 | id, true,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static uint32_t new_id(void) {
  uint32_t id = LOAD(last_id);
  do {
    if (id + 1 == MAX_SAMPLES) return 0;
  } while (!__atomic_compare_exchange_n(&last_id, &id, id + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
  struct sample **chunk = &chunks[++id / CHUNK_SAMPLES];
  if (ACQUIRE(*chunk)) return id;
  registry_lock();
  if (!*chunk) PUBLISH(*chunk, private_alloc(CHUNK_SAMPLES * sizeof **chunk));
  registry_unlock();
  return ACQUIRE(*chunk) ? id : 0;
}

uint32_t samples_keep(struct sample sample) {
  uint64_t seen = ACQUIRE(free_list);
  while ((uint32_t)seen && !set_first_free(&seen, LOAD(slot_of((uint32_t)seen)->next_free)))
    continue;
  uint32_t id = (uint32_t)seen ? (uint32_t)seen : new_id();
  if (!id) return 0;
  struct sample *slot = slot_of(id);
  STORE(slot->site, sample.site);
  STORE(slot->weight, sample.weight);
  STORE(slot->row, sample.row);
  STORE(slot->bytes, sample.bytes);
  STORE(slot->watched, sample.watched);
  return id;
}

struct sample samples_get(uint32_t id) {
  const struct sample *slot = slot_of(id);
  return (struct sample){
      LOAD(slot->site),   LOAD(slot->weight), LOAD(slot->row), LOAD(slot->bytes), 0,
      LOAD(slot->watched)};
}

void samples_watch(uint32_t id) { STORE(slot_of(id)->watched, true); }

void samples_drop(uint32_t id) {
  uint64_t seen = ACQUIRE(free_list);
  do {
    STORE(slot_of(id)->next_free, (uint32_t)seen);
  } while (!set_first_free(&seen, id));
}
