#include "features/lifetimes/record.h"

#include <string.h>

#include "capture/writer.h"
#include "features/lifetimes/record_looks.h"
#include "features/lifetimes/record_reads.h"
#include "features/lifetimes/record_steps.h"
#include "features/lifetimes/record_waiting.h"
#include "features/roles/record.h"
#include "record/blocks/block_map.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"
#include "record/threads/thread.h"

enum {
  MAX_ROUND_BIRTHS = 8192,
  /* These bound the cost of watching: the operators of one stretch, and the later stretches. */
  MAX_WATCHED_OPERATORS = 100000,
  MAX_LATER_WATCHES = 24,
};

HOT_DATA bool lifetimes_watching;
static bool reads_are_told;

/* Its lock comes before those of the logs. */
static struct lock lock;
static struct work {
  bool has_rounds, is_evaluation, has_evaluated;
  bool watches_next; /* the open round was watched too late to have all its reads */
  uint32_t later_watches, operator_count;
  uintptr_t model; /* the first that this step has called */
  struct life_shape inputs[STEP_INPUTS];
  uint64_t most_elements; /* of any input so far */
} work;

static bool is_on(void) { return recorder_has(FEATURE_ROLES); }

static uint32_t step_now(void) {
  return (uint32_t)LESSER(LOAD(capture_header->steps), UINT32_MAX - 1) + 1;
}

static struct capture_round round_now(void) {
  return (struct capture_round){.watched_from = lifetimes_are_watched(),
                                .step = step_now(),
                                .is_evaluation = LOAD(work.is_evaluation)};
}

static void watch(bool wanted) {
  STORE(work.operator_count, 0);
  STORE(lifetimes_watching, wanted && LOAD(reads_are_told) && is_on());
}

void lifetimes_reads_are_told(void) {
  STORE(reads_are_told, true);
  watch(true);
}

static bool may_watch_again(void) {
  return LOAD(reads_are_told) && LOAD(work.later_watches) < MAX_LATER_WATCHES &&
         SHARED_ADD(work.later_watches, 1) < MAX_LATER_WATCHES;
}

/* Under the lock. Rounds are of use only for a model, so other programs keep none. */
static void turn_rounds(void) {
  bool was_asked = __atomic_exchange_n(&work.watches_next, false, __ATOMIC_RELAXED);
  watch(was_asked || step_now() <= ROUNDS_OF_FIRST_STEPS);
  life_looks_see_round();
  if (LOAD(work.has_rounds)) EACH_LOG(log) life_log_turn(log, round_now());
}

static void follow_phase(void) {
  enum phase phase = roles_phase();
  bool is_evaluation = phase == PHASE_EVALUATION;
  if (!roles_are_followed() || phase == PHASE_STARTUP ||
      LIKELY(LOAD(work.has_rounds) && is_evaluation == LOAD(work.is_evaluation)))
    return;
  lock_take(&lock);
  STORE(work.has_rounds, true);
  STORE(work.is_evaluation, is_evaluation);
  /* The first evaluation reads data that no step does. */
  if (is_evaluation && !work.has_evaluated) STORE(work.watches_next, true);
  work.has_evaluated |= is_evaluation;
  turn_rounds();
  lock_release(&lock);
}

static bool counts_for_step(void) {
  return !LOAD(work.is_evaluation) && (LOAD(work.has_rounds) || LOAD(capture_header->steps));
}

static void see_level(struct life_log *log, int64_t level_bytes) {
  if (!counts_for_step()) return;
  step_peaks_start(log);
  step_peaks_see(log, level_bytes);
}

/* A level that no watched round has reached may become the peak, so the rest is watched. */
static void follow_round(struct life_log *log, int64_t level_bytes) {
  struct capture_round *round = &log->record->rounds[ROUND_OPEN];
  if (!LOAD(work.has_rounds)) return;
  if (!round->first || log->round_births >= MAX_ROUND_BIRTHS) life_log_turn(log, round_now());
  if (!lifetimes_are_watched() && level_bytes > round->high_bytes &&
      life_is_clearly_above(level_bytes, life_log_watched_high(log)) && may_watch_again()) {
    watch(true);
    STORE(work.watches_next, true);
  }
  if (!lifetimes_are_watched()) round->watched_from = 0;
  if (lifetimes_are_watched() && !round->watched_from) round->watched_from = log->record->clock + 1;
}

static struct capture_lifetime new_life(const struct observed_block *block, uint64_t site) {
  struct capture_lifetime life = roles_new_life(block);
  if (site) life.site = site;
  life.level_bytes = GREATER(thread_rough_level(block->row->space), LIFE_UNTIMED + 1);
  life.flags = life_is_untrained ? LIFE_UNTRAINED : 0;
  return life;
}

static void enter(struct life_log *log, const struct life_change *change) {
  const struct capture_lifetime *life = &change->life;
  life_log_see_peak(log, change->peak_before);
  /* Before a birth, a free may have been missed. */
  life_log_retire(log, change->address, roles_phase());
  if (!life->bytes) return;
  follow_round(log, life->level_bytes);
  see_level(log, life->level_bytes);
  struct capture_lifetime *slot = life_log_add(log, *life);
  if (!slot) return;
  life_reads_give_sources(log, slot);
  life_log_settle(log, change->address, slot);
}

static void enter_waiting(struct life_log *log) {
  for (struct life_change change; log->space == recorder.heap && life_waiting_take(&change);)
    enter(log, &change);
}

static void catch_up(void) {
  struct life_log *log = UNLIKELY(life_waiting_exists()) ? life_log_of(recorder.heap, false) : NULL;
  if (!log || !lock_try(&log->lock)) return;
  enter_waiting(log);
  lock_release(&log->lock);
}

/* A model's changes are entered at once, since its reads and labels follow them. */
static void submit(const struct space *space, const struct life_change *change) {
  struct life_log *log = life_log_of(space, change->life.bytes);
  if (!log) return;
  bool may_wait = space == recorder.heap && !roles_are_followed();
  if (!may_wait || life_waiting_exists() || !lock_try(&log->lock)) {
    if (may_wait && life_waiting_add(change)) {
      catch_up();
      return;
    }
    lock_take(&log->lock);
  }
  enter_waiting(log);
  enter(log, change);
  enter_waiting(log);
  lock_release(&log->lock);
}

static void add(const struct observed_block *block, uint64_t site) {
  follow_phase();
  struct life_change birth = {block->address, block->peak_before, new_life(block, site)};
  submit(block->row->space, &birth);
  life_looks_see_birth(&birth.life, lifetimes_are_watched());
}

/* Most calls of a thread that only allocates and frees one block are never told
 * (record/blocks/repeats.h). The few others would have all such threads meet at the log's lock. */
static bool is_repeat(const struct observed_block *block) {
  return local.thread && (uintptr_t)local.thread->repeated_block == block->address &&
         block->peak_before == LOAD(block->row->space->record->peak_bytes);
}

static void on_large_alloc(const struct observed_block *block) {
  if (block->bytes >= LIFE_MIN_BYTES && is_on() && !is_repeat(block) &&
      block_map_watch(block->address))
    add(block, block_map_get(block->address).site);
}

static void on_added(const struct observed_block *block, uint64_t site) {
  if (block->bytes >= LIFE_MIN_BYTES && is_on()) add(block, site);
}

static void on_free(const struct observed_block *block) {
  if (block->bytes >= LIFE_MIN_BYTES || roles_of(block->row->space))
    submit(block->row->space, &(struct life_change){block->address, block->peak_before});
}

static void on_failure(struct row *row, size_t bytes) {
  if (!LOAD(work.has_rounds) || bytes < LIFE_MIN_BYTES || bytes > INT64_MAX / 4) return;
  struct capture_lifetime life = new_life(&(struct observed_block){row, 0, bytes}, 0);
  life.flags |= LIFE_REFUSED;
  life.level_bytes += life.bytes;
  struct life_log *log = life_log_lock(row->space, true);
  if (!log) return;
  life_log_see_peak(log, LOAD(row->space->record->peak_bytes));
  int64_t high_bytes = log->record->rounds[ROUND_OPEN].high_bytes;
  struct capture_lifetime *slot = life_log_add(log, life);
  if (slot) slot->freed = slot->born;
  log->record->rounds[ROUND_OPEN].high_bytes = high_bytes;
  lock_release(&log->lock);
}

/* Small blocks raise a step's level too. */
static void on_tick(struct space *space) {
  life_looks_see_tick();
  catch_up();
  if (!counts_for_step() || !is_on() || space->kind == SPACE_SAMPLED) return;
  int64_t level_bytes = thread_rough_level(space);
  if (LIKELY(level_bytes <= life_log_step_high(space))) return;
  follow_phase();
  struct life_log *log = life_log_lock(space, true);
  if (!log) return;
  see_level(log, level_bytes);
  lock_release(&log->lock);
}

static void on_step(void) {
  if (!is_on()) return;
  lock_take(&lock);
  EACH_LOG(log) {
    step_peaks_see(log, thread_rough_level(log->space));
    step_peaks_end_step(log, work.inputs);
    /* A log may begin after many steps, so it counts them itself. */
    uint64_t *ends = log->record->step_ends;
    size_t ended = 0;
    while (ended < ROUNDS_OF_FIRST_STEPS && ends[ended]) ended++;
    if (ended < ROUNDS_OF_FIRST_STEPS) ends[ended] = log->record->clock;
  }
  work.model = 0;
  memset(work.inputs, 0, sizeof work.inputs);
  turn_rounds();
  lock_release(&lock);
}

static uint64_t elements_of(const struct life_shape *shapes, size_t count) {
  uint64_t sum = 0;
  for (const struct life_shape *shape = shapes; shape < shapes + count; shape++) {
    uint64_t product = shape->rank > 0;
    for (size_t i = 0; i < shape->rank; i++) product *= shape->sizes[i];
    sum += product;
  }
  return sum;
}

static void take_inputs(uintptr_t model, const struct life_shape inputs[STEP_INPUTS]) {
  uint64_t elements = elements_of(inputs, STEP_INPUTS);
  if (!work.model) work.model = model;
  if (model != work.model || elements <= elements_of(work.inputs, STEP_INPUTS)) return;
  memcpy(work.inputs, inputs, sizeof work.inputs);
  EACH_LOG(log) {
    see_level(log, 0);
    if (log->steps) memcpy(log->steps->open.inputs, inputs, sizeof work.inputs);
  }
  /* A larger input than any before is the earliest sign of a higher step. */
  if (elements <= work.most_elements + work.most_elements / 32) return;
  work.most_elements = elements;
  if (lifetimes_are_watched() || !may_watch_again()) return;
  watch(true);
  EACH_LOG(log) log->record->rounds[ROUND_OPEN].watched_from = log->record->clock + 1;
}

void lifetimes_begin_pass(uintptr_t model, const struct life_shape inputs[STEP_INPUTS]) {
  follow_phase();
  if (LOAD(work.is_evaluation) || !inputs->rank) return;
  lock_take(&lock);
  take_inputs(model, inputs);
  lock_release(&lock);
}

void lifetimes_pass_is_untrained(void) {
  life_is_untrained = true;
  EACH_LOG(log) log->pass_began = log->record->clock;
}

void lifetimes_pass_is_trained(void) { life_is_untrained = false; }

bool lifetimes_pass_seems_untrained(void) { return life_is_untrained; }

void lifetimes_end_pass(void) {
  if (LIKELY(!life_is_untrained)) return;
  life_is_untrained = false;
  /* Without all its reads, nothing shows that the pass met no such weight. */
  uint8_t flag = lifetimes_are_watched() ? LIFE_PASS_UNTRAINED : 0;
  EACH_LOG(log) {
    for (size_t i = 0; i < log->slot_count; i++) {
      struct capture_lifetime *life = life_log_slot(log, i);
      if (life->born <= log->pass_began || !(life->flags & LIFE_UNTRAINED)) continue;
      life->flags = flag ? life->flags | flag : life->flags & ~LIFE_UNTRAINED;
    }
  }
}

void lifetimes_begin_operator(void) {
  life_reads_forget();
  if (SHARED_ADD(work.operator_count, 1) >= MAX_WATCHED_OPERATORS) STORE(lifetimes_watching, false);
}

static void on_reset(void) {
  lock_take(&lock);
  EACH_LOG(log) {
    log->record->peak_bytes = 0;
    memset(log->record->rounds, 0, sizeof log->record->rounds);
    step_peaks_reset(log);
  }
  work.later_watches = 0;
  turn_rounds();
  lock_release(&lock);
}

/* A forked child logs the blocks that it makes itself. */
static void on_restart(void) {
  life_logs_forget();
  life_looks_restart();
  life_waiting_restart();
  work = (struct work){0};
  life_reads_restart();
  watch(true);
}

const struct observer lifetimes_observer = {.restart = on_restart,
                                            .large_alloc = on_large_alloc,
                                            .added = on_added,
                                            .watched_free = on_free,
                                            .tick = on_tick,
                                            .failure = on_failure,
                                            .step = on_step,
                                            .reset = on_reset,
                                            .work_ended = catch_up};
