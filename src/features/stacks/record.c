/* Native call stacks for sites. Each distinct stack gets an id, and a record that never changes.
 * The table of stacks only grows, under the registry lock, and is read without one. */
#include "features/stacks/record.h"

#include <string.h>

#include "base/number.h"
#include "capture/writer.h"
#include "features/stacks/format.h"
#include "features/stacks/record_modules.h"
#include "guest/budget.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/ledger/ops.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"
#include "record/sites/streams.h"

_Static_assert((int)UNWIND_MAX_FRAMES == (int)CAPTURE_MAX_FRAMES, "a record holds a whole trace");
_Static_assert(CAPTURE_MAX_NATIVE_STACKS + 1 < 1 << SITE_NATIVE_BITS, "a site holds a stack's id");

enum {
  NEW_PEAK_BITS = 4,    /* a block that raises the peak counts as 16 times as large */
  HUGE_BYTES = 1 << 20, /* the last quarter of the room is kept for such blocks */
  SHORT_FRAMES = 8,
  SLOTS = 1 << 15,
  /* An id without a record. Unlike 0, it says that the next block is worth asking about too. */
  LOST_STACK = CAPTURE_MAX_NATIVE_STACKS + 1,
};

/* Private, so that a forked child can write the record again. */
struct stack {
  uint64_t hash;
  uint32_t generation; /* of the capture that has its record */
  uint16_t frame_count, truncated;
  uint64_t frames[];
};

/* Each kind has a room of its own, so that samples cannot crowd out large blocks. */
enum room { ROOM_EXACT, ROOM_SAMPLED, ROOM_SHORT, ROOM_KINDS };

static struct capture_stack_settings *settings; /* NULL while stacks are off */

static uint16_t slots[SLOTS];       /* ids, placed by their stack's hash */
static struct private_array stacks; /* by id */
static uint32_t stack_count, used_room[ROOM_KINDS];

static bool write_record(uint32_t id) {
  struct stack *stack = private_array_get(&stacks, id);
  if (LIKELY(ACQUIRE(stack->generation) == lock_generation())) return true;
  size_t frame_bytes = stack->frame_count * sizeof *stack->frames;
  struct capture_native_stack *record;
  registry_lock();
  if (stack->generation != lock_generation() &&
      (record = capture_begin(RECORD_NATIVE_STACK, sizeof *record + frame_bytes))) {
    record->id = id;
    record->frame_count = stack->frame_count;
    record->truncated = stack->truncated;
    memcpy(record->frames, stack->frames, frame_bytes);
    capture_commit();
    PUBLISH(stack->generation, lock_generation());
  }
  bool written = stack->generation == lock_generation();
  registry_unlock();
  return written;
}

/* Gives the id of the stack with this hash, or else 0 and the empty slot where it belongs. */
static uint32_t find(uint64_t hash, uint16_t **slot) {
  for (size_t at = hash % SLOTS;; at = (at + 1) % SLOTS) {
    uint32_t id = ACQUIRE(slots[at]);
    *slot = &slots[at];
    if (!id || ((struct stack *)private_array_get(&stacks, id))->hash == hash) return id;
  }
}

static uint32_t add(const struct trace *trace, uint64_t hash, uint16_t *slot) {
  size_t frame_bytes = trace->count * sizeof *trace->frames;
  struct stack *stack = private_alloc(sizeof *stack + frame_bytes);
  if (!stack || !private_array_reserve(&stacks, stack_count + 1)) return 0;
  *stack = (struct stack){.hash = hash, .frame_count = trace->count, .truncated = trace->truncated};
  memcpy(stack->frames, trace->frames, frame_bytes);
  private_array_set(&stacks, stack_count + 1, stack);
  PUBLISH(stack_count, stack_count + 1);
  PUBLISH(*slot, (uint16_t)stack_count);
  return stack_count;
}

/* Finds a stack, or adds it while `room` holds fewer than `limit`. 0 if neither works. */
static uint32_t intern(const struct trace *trace, enum room room, uint32_t limit) {
  uint64_t hash = 1;
  for (size_t i = 0; i < trace->count; i++) hash = modules_mix(hash, trace->frames[i]);
  uint16_t *slot;
  uint32_t id = find(hash, &slot);
  if (!id && LOAD(used_room[room]) < limit) {
    registry_lock();
    if (!(id = find(hash, &slot)) && used_room[room] < limit && (id = add(trace, hash, slot)))
      BUMP(used_room[room], 1);
    registry_unlock();
  }
  return id && write_record(id) ? id : 0;
}

static void take_trace(struct trace *trace, enum chore chore) {
  struct budget_work work = budget_begin();
  unwind_trace(trace, chore == CHORE_SAMPLES);
  modules_locate(trace);
  budget_end(chore, work);
}

/* A sample always gets its stack, or the estimates would be biased. Samples come less often
 * instead. Once their room is full, the innermost frames must do. */
static uint32_t stack_of_sample(void) {
  struct trace trace;
  take_trace(&trace, CHORE_SAMPLES);
  streams_thin_out(!budget_allows(CHORE_SAMPLES, URGENCY_USEFUL));
  if (!trace.count) return 0;
  uint32_t id = intern(&trace, ROOM_SAMPLED, CAPTURE_MAX_STACKS);
  if (id || trace.count <= SHORT_FRAMES) return id;
  trace.count = SHORT_FRAMES;
  trace.truncated = true;
  return intern(&trace, ROOM_SHORT, CAPTURE_MAX_STACKS);
}

/* Each doubling of its size makes a block more urgent, so large ones still get stacks when smaller
 * ones no longer do. */
static uint32_t stack_of_block(const struct row *row, size_t bytes) {
  const struct capture_space *level = row->space->record;
  int64_t bits = 64 - __builtin_clzll(bytes | 1);
  if (LOAD(level->live_bytes) + (int64_t)bytes > LOAD(level->peak_bytes)) bits += NEW_PEAK_BITS;
  if (!budget_allows(CHORE_STACKS, (enum urgency)bits)) return 0;
  struct trace trace;
  take_trace(&trace, CHORE_STACKS);
  if (!trace.count) return 0;
  uint32_t id = intern(&trace, ROOM_EXACT,
                       bytes >= HUGE_BYTES ? CAPTURE_MAX_STACKS : CAPTURE_MAX_STACKS / 4 * 3);
  if (!id) SHARED_ADD(settings->beyond_limit, 1);
  if (!id) return LOST_STACK;
  return id;
}

/* Beside a Python line, a native stack says something only of a large block that has no tag: it
 * tells a runtime's buffers apart. Those of an import are too many, and of no use to anyone. */
static uint64_t locate(uint64_t site, const struct row *row, size_t bytes) {
  if (!settings || site & SITE_IMPORT) return site;
  if (site_python(site) &&
      (row->op->kind != OP_LIBRARY || bytes < sites_min_exact_bytes || site_is_sampled(site)))
    return site;
  return site_with_native(site,
                          site_is_sampled(site) ? stack_of_sample() : stack_of_block(row, bytes));
}

bool stacks_exist(void) { return settings && LOAD(stack_count); }

static void on_reset(void) {
  if (settings) STORE(settings->beyond_limit, 0);
}

static void inherit(uint64_t site, int64_t live_bytes, void *unused) {
  (void)live_bytes, (void)unused;
  uint32_t id = site_native(site);
  if (id && id != LOST_STACK) write_record(id);
}

static void warn_if_asked_for(void) {
  const char *value = options_find(recorder.host.environment, "MEMSPY_STACKS");
  int64_t bytes;
  if (value && !number_size_fault(value, &bytes))
    notes_warn("stacks_need_capture",
               "MEMSPY_STACKS has no effect without a report or a capture: set MEMSPY_CAPTURE to a "
               "folder.");
}

static void on_restart(void) {
  const struct options *options = &recorder.options;
  settings = NULL;
  if (!options_have_reader(options) && !capture_header->forked) warn_if_asked_for();
  if (!recorder.heap || !options_have_reader(options) || options->stack_min_bytes == INT64_MAX)
    return;
  if (!modules_restart() || !(settings = capture_begin(RECORD_STACK_SETTINGS, sizeof *settings)))
    return;
  settings->min_block_bytes = options->stack_min_bytes;
  capture_commit();
  if (*options->capture)
    notes_attached("stacks (from %s)", number_round_bytes(options->stack_min_bytes).text);
  if (capture_header->forked) {
    sites_each(inherit, NULL);
  } else {
    /* The unwinder sets itself up once, which is safe now, while signals are blocked. */
    struct trace trace;
    unwind_trace(&trace, false);
  }
}

const struct observer stacks_observer = {
    .restart = on_restart, .locate = locate, .reset = on_reset};
