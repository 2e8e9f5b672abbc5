#include "record/sites/samples.h"

#include "record/sites/sites.h"

enum { MAX_SAMPLES = 1 << SITE_ROW_BITS, CHUNK_SAMPLES = 512 };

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
