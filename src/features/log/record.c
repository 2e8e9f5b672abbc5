#include "features/log/record.h"

#include "capture/writer.h"
#include "record/blocks/block_map.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"

/* The last quarter is kept for large blocks, which a flood of smaller ones must not crowd out. */
enum { MAX_SLOTS = 1 << 16, SLOTS_FOR_ANY = MAX_SLOTS / 4 * 3, LARGE_BYTES = 4 << 20 };
/* Untimed lives come on top of those. Beyond the first limit, a tensor gets in only by a label. */
enum { MAX_UNLABELLED = 1 << 15, MAX_UNTIMED = 1 << 19 };

static struct life_log *logs[SPACE_MAX_SPACES];
static uint32_t log_count;

static struct life_log *add_log(const struct space *space) {
  registry_lock();
  struct life_log *log = logs[space->id];
  struct capture_life_log *record;
  if (!log && (log = private_alloc(sizeof *log)) &&
      (record = capture_begin(RECORD_LIFE_LOG, sizeof *record))) {
    record->space = space->id;
    capture_commit();
    *log = (struct life_log){.space = space, .record = record};
    STORE(space_by_id(space->id)->tells_frees, true);
    PUBLISH(logs[space->id], log);
    PUBLISH(log_count, GREATER(log_count, space->id + 1));
  }
  registry_unlock();
  return ACQUIRE(logs[space->id]);
}

struct life_log *life_log_of(const struct space *space, bool makes) {
  struct life_log *log = ACQUIRE(logs[space->id]);
  return UNLIKELY(!log) && makes ? add_log(space) : log;
}

struct life_log *life_log_lock(const struct space *space, bool makes) {
  struct life_log *log = life_log_of(space, makes);
  if (log) lock_take(&log->lock);
  return log;
}

struct life_log *life_log_lock_next(struct life_log *previous) {
  if (previous) lock_release(&previous->lock);
  for (uint32_t id = previous ? previous->space->id + 1 : 0; id < ACQUIRE(log_count); id++) {
    struct life_log *log = ACQUIRE(logs[id]);
    if (!log) continue;
    lock_take(&log->lock);
    return log;
  }
  return NULL;
}

int64_t life_log_step_high(const struct space *space) {
  const struct life_log *log = ACQUIRE(logs[space->id]);
  const struct capture_step_peaks *steps = log ? ACQUIRE(log->steps) : NULL;
  return steps ? LOAD(steps->open.high_bytes) : 0;
}

void life_logs_forget(void) {
  while (log_count) logs[--log_count] = NULL;
}

void life_log_see_peak(struct life_log *log, int64_t peak_bytes) {
  struct capture_life_log *record = log->record;
  if (LIKELY(peak_bytes <= record->peak_bytes)) return;
  record->peak_moment = ++record->clock;
  PUBLISH(record->peak_bytes, peak_bytes);
}

struct capture_lifetime *life_log_slot(const struct life_log *log, size_t index) {
  struct capture_lives *chunk = log->chunks.items[index / LIVES_IN_CHUNK];
  return &chunk->lives[index % LIVES_IN_CHUNK];
}

/* The block map does not tell addresses within one granule apart. */
static uint64_t key_of(const struct life_log *log, uint64_t address) {
  return log->space == recorder.heap ? address >> block_map_granule_bits : address;
}

struct table_entry *life_log_entry(const struct life_log *log, uint64_t address) {
  return table_find(&log->alive, key_of(log, address));
}

struct capture_lifetime *life_log_find(const struct life_log *log, uint64_t address) {
  const struct table_entry *entry = life_log_entry(log, address);
  struct capture_lifetime *life = entry ? (struct capture_lifetime *)entry->owner : NULL;
  return life && life_is_timed(life) ? life : NULL;
}

static bool is_wanted(const struct capture_life_log *record, const struct capture_lifetime *life) {
  if (!life->freed || life_spans(life, record->peak_moment)) return true;
  if (!life_is_timed(life)) return false;
  if (life->born <= life_opening_end(record->step_ends)) return true;
  for (const struct capture_round *at = record->rounds; at < record->rounds + ROUND_COUNT; at++)
    if (at->first && at->first <= life->freed && (!at->last || life->born <= at->last)) return true;
  return false;
}

static void vacate(struct life_log *log, struct capture_lifetime *slot) {
  if (slot->born && !life_is_timed(slot)) log->untimed_count--;
  STORE(slot->born, 0);
  slot->site = log->vacant ? (uintptr_t)log->vacant - (uintptr_t)slot : 0;
  log->vacant = slot;
  log->vacant_count++;
}

static bool add_chunk(struct life_log *log) {
  size_t number = log->slot_count / LIVES_IN_CHUNK;
  struct capture_lives *chunk = NULL;
  if (private_array_reserve(&log->chunks, number) &&
      (chunk = capture_begin(RECORD_LIVES, sizeof *chunk))) {
    chunk->space = log->space->id;
    capture_commit();
    private_array_set(&log->chunks, number, chunk);
    log->slot_count += LIVES_IN_CHUNK;
    for (size_t i = LIVES_IN_CHUNK; i--;) vacate(log, &chunk->lives[i]);
  }
  return chunk;
}

/* It leaves a quarter of the slots vacant, so that a sweep costs a few visits for each birth. */
static void make_room(struct life_log *log) {
  for (size_t i = 0; i < log->slot_count; i++) {
    struct capture_lifetime *life = life_log_slot(log, i);
    if (life->born && !is_wanted(log->record, life)) vacate(log, life);
  }
  if (log->vacant_count <= log->slot_count / 4) {
    registry_lock();
    while (log->vacant_count <= log->slot_count / 4 &&
           log->slot_count < MAX_SLOTS + log->untimed_count + log->untimed_count / 4 &&
           add_chunk(log)) {
    }
    registry_unlock();
  }
  log->refusals = log->vacant_count > log->slot_count / 8 ? 0 : log->slot_count;
}

static struct capture_lifetime *take_slot(struct life_log *log) {
  if (!log->vacant && !(log->refusals && log->refusals--)) make_room(log);
  struct capture_lifetime *slot = log->vacant;
  if (!slot) return NULL;
  log->vacant = slot->site ? (struct capture_lifetime *)((uintptr_t)slot + slot->site) : NULL;
  log->vacant_count--;
  return slot;
}

struct capture_lifetime *life_log_add(struct life_log *log, struct capture_lifetime life) {
  struct capture_life_log *record = log->record;
  struct capture_round *round = &record->rounds[ROUND_OPEN];
  round->high_bytes = GREATER(round->high_bytes, life.level_bytes);
  log->round_births++;
  bool is_flooded = table_count(&log->alive) >= SLOTS_FOR_ANY + log->untimed_count;
  struct capture_lifetime *slot = is_flooded && life.bytes < LARGE_BYTES ? NULL : take_slot(log);
  if (!slot) {
    record->dropped_bytes = GREATER(record->dropped_bytes, life.bytes);
    return NULL;
  }
  *slot = life;
  PUBLISH(slot->born, ++record->clock);
  return slot;
}

static void end_life(struct life_log *log, struct capture_lifetime *life) {
  if (!life_is_timed(life) && life->born > log->record->peak_moment) {
    vacate(log, life);
  } else {
    PUBLISH(life->freed, log->record->clock);
  }
}

static bool settle(struct life_log *log, uint64_t address, struct capture_lifetime *slot,
                   uint64_t births) {
  if (!table_add(&log->alive,
                 (struct table_entry){key_of(log, address), births, (uintptr_t)slot})) {
    end_life(log, slot);
    return false;
  }
  log->births++;
  log->role_bytes[slot->role] += slot->bytes;
  return true;
}

void life_log_settle(struct life_log *log, uint64_t address, struct capture_lifetime *slot) {
  settle(log, address, slot, log->births);
}

bool life_log_add_untimed(struct life_log *log, uint64_t address, struct capture_lifetime life,
                          struct life_age age, bool has_label) {
  bool has_room = log->untimed_count < (has_label ? MAX_UNTIMED : MAX_UNLABELLED);
  struct capture_lifetime *slot = has_room ? take_slot(log) : NULL;
  if (!slot) return false;
  log->untimed_count++;
  *slot = life;
  PUBLISH(slot->born, age.moment + 1);
  return settle(log, address, slot, age.births);
}

void life_log_retire(struct life_log *log, uint64_t address, enum phase phase) {
  struct table_entry *entry = life_log_entry(log, address);
  if (!entry) return;
  struct capture_lifetime *life = (struct capture_lifetime *)entry->owner;
  log->role_bytes[life->role] -= life->bytes;
  life->freed_phase = phase;
  end_life(log, life);
  table_remove(&log->alive, entry);
}

static bool is_all_watched(const struct capture_round *round) {
  return round->first && round->watched_from == round->first;
}

int64_t life_log_watched_high(const struct life_log *log) {
  int64_t bytes = 0;
  for (size_t i = 0; i < ROUND_OPEN; i++)
    if (log->record->rounds[i].watched_from)
      bytes = GREATER(bytes, log->record->rounds[i].high_bytes);
  return bytes;
}

/* Of two rounds that are about as high, the one with more of its reads says more. */
static bool is_better(const struct capture_round *round, const struct capture_round *kept) {
  if (life_is_clearly_above(kept->high_bytes, round->high_bytes)) return false;
  return !kept->first || life_is_clearly_above(round->high_bytes, kept->high_bytes) ||
         (is_all_watched(round) && (!is_all_watched(kept) || round->high_bytes > kept->high_bytes));
}

void life_log_turn(struct life_log *log, struct capture_round next) {
  struct capture_life_log *record = log->record;
  struct capture_round round = record->rounds[ROUND_OPEN];
  round.last = record->clock;
  bool is_early = round.step <= ROUNDS_OF_FIRST_STEPS && !round.is_evaluation;
  if (round.first && log->round_births) {
    struct capture_round *kept = &record->rounds[is_early ? round.step - 1 : ROUND_HIGHEST];
    if (is_better(&round, kept)) *kept = round;
  }
  next.first = ++record->clock;
  if (next.watched_from) next.watched_from = next.first;
  record->rounds[ROUND_OPEN] = next;
  log->round_births = 0;
}
