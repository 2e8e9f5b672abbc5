#include "features/lifetimes/record_log.h"

#include "capture/writer.h"
#include "record/ledger/space.h"

/* The last quarter is kept for large blocks, which a flood of smaller ones must not crowd out. */
enum { MAX_SLOTS = 1 << 16, SLOTS_FOR_ANY = MAX_SLOTS / 4 * 3, LARGE_BYTES = 4 << 20 };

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

struct capture_lifetime *life_log_find(const struct life_log *log, uint64_t address) {
  const struct table_entry *entry = table_find(&log->alive, address);
  return entry ? (struct capture_lifetime *)entry->owner : NULL;
}

static bool is_wanted(const struct capture_life_log *record, const struct capture_lifetime *life) {
  if (life->born <= life_opening_end(record->step_ends)) return true;
  if (!life->freed || (life->born <= record->peak_moment && record->peak_moment <= life->freed))
    return true;
  for (const struct capture_round *at = record->rounds; at < record->rounds + ROUND_COUNT; at++)
    if (at->first && at->first <= life->freed && (!at->last || life->born <= at->last)) return true;
  return false;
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
    log->vacant_count += LIVES_IN_CHUNK;
  }
  return chunk;
}

/* It leaves a quarter of the slots vacant, so that a sweep costs a few visits for each birth. */
static void make_room(struct life_log *log) {
  for (size_t i = 0; i < log->slot_count; i++) {
    struct capture_lifetime *life = life_log_slot(log, i);
    if (!life->born || is_wanted(log->record, life)) continue;
    STORE(life->born, 0);
    log->vacant_count++;
  }
  log->cursor = 0;
  if (log->vacant_count > log->slot_count / 4) return;
  registry_lock();
  while (log->vacant_count <= log->slot_count / 4 && log->slot_count < MAX_SLOTS &&
         add_chunk(log)) {
  }
  registry_unlock();
}

static struct capture_lifetime *take_slot(struct life_log *log, int64_t bytes) {
  if (table_count(&log->alive) >= SLOTS_FOR_ANY && bytes < LARGE_BYTES) return NULL;
  /* A log that a sweep has left full gets the next one only after many more requests. */
  if (!log->vacant_count && log->cursor++ >= log->slot_count) make_room(log);
  if (!log->vacant_count) return NULL;
  while (life_log_slot(log, log->cursor)->born) log->cursor++;
  struct capture_lifetime *slot = life_log_slot(log, log->cursor);
  if (!--log->vacant_count && log->slot_count < MAX_SLOTS) log->cursor = log->slot_count;
  return slot;
}

struct capture_lifetime *life_log_add(struct life_log *log, struct capture_lifetime life) {
  struct capture_life_log *record = log->record;
  struct capture_round *round = &record->rounds[ROUND_OPEN];
  round->high_bytes = GREATER(round->high_bytes, life.level_bytes);
  log->round_births++;
  struct capture_lifetime *slot = take_slot(log, life.bytes);
  if (!slot) {
    record->dropped_bytes = GREATER(record->dropped_bytes, life.bytes);
    return NULL;
  }
  *slot = life;
  PUBLISH(slot->born, ++record->clock);
  return slot;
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
