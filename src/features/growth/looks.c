#include "features/growth/floor.h"

enum {
  WHOLE = 1 << 16,
  /* A stretch is worth its share of the work. Its shares of the climb, of the time and of the looks
   * since it began count for less. The last makes the newest looks the densest, so that a leak
   * which has only just begun has enough of them. */
  DISCOUNT = 2,
  RECENT_DISCOUNT = 10,
};

static int64_t within(int64_t value, int64_t low, int64_t high) {
  return LESSER(GREATER(value, low), high);
}

void looks_read(struct looks *looks, const struct capture_point *points, size_t slot_count) {
  looks->count = 0;
  for (size_t slot = 0; slot < slot_count; slot++) {
    if (!points[slot].serial) continue;
    size_t at = looks->count++;
    for (; at && points[looks->slots[at - 1]].serial > points[slot].serial; at--)
      looks->slots[at] = looks->slots[at - 1];
    looks->slots[at] = (uint8_t)slot;
  }
  for (size_t i = 0; i < looks->count; i++) {
    const struct capture_point *point = &points[looks->slots[i]];
    looks->serials[i] = point->serial;
    for (size_t clock = 0; clock < WORK_CLOCKS; clock++)
      looks->at[i].on[clock] =
          within(point->began.on[clock], i ? looks->at[i - 1].on[clock] : 0, INT64_MAX >> 8);
    looks->own_ns[i] = looks->at[i].on[WORK_WALL_NS] - (int64_t)point->stalled_ms * 1000000;
  }
}

void looks_order(const struct looks *looks, const int64_t *by_slot, int64_t *bytes) {
  for (size_t i = 0; i < looks->count; i++)
    bytes[i] = within(by_slot[looks->slots[i]], 0, MAX_LEVEL_BYTES);
}

static int64_t share(int64_t part, int64_t whole) {
  return whole < INT32_MAX ? part * WHOLE / GREATER(whole, 1) : part / (whole / WHOLE);
}

/* What the look after `first` is worth: the stretch that would have none without it. */
static int64_t worth(const struct looks *looks, size_t first, const struct work *now) {
  static const enum work_clock clocks[] = {WORK_STEPS, WORK_ALLOCATED, WORK_CLIMB, WORK_WALL_NS};
  const uint32_t *serials = looks->serials;
  int64_t most = share((int64_t)(serials[first + 2] - serials[first]),
                       (int64_t)(serials[looks->count - 1] - serials[first])) /
                 RECENT_DISCOUNT;
  for (size_t i = 0; i < COUNT_OF(clocks); i++) {
    int64_t span = looks->at[first + 2].on[clocks[i]] - looks->at[first].on[clocks[i]];
    span = share(span, now->on[clocks[i]]) / (clocks[i] >= WORK_CLIMB ? DISCOUNT : 1);
    most = GREATER(most, span);
  }
  /* What came before the first step is not judged, once there are enough of them. */
  bool is_start_up = now->on[WORK_STEPS] >= MIN_LOOKS && !looks->at[first + 2].on[WORK_STEPS];
  return is_start_up ? most / RECENT_DISCOUNT : most;
}

size_t looks_find_slot(const struct looks *looks, const struct work *now) {
  if (looks->count < MAX_LOOKS) return looks->count;
  size_t cheapest = 0;
  int64_t least = INT64_MAX;
  for (size_t i = 0; i + 2 < looks->count; i++) {
    int64_t lost = worth(looks, i, now);
    if (lost < least) least = lost, cheapest = i;
  }
  return looks->slots[cheapest + 1];
}

/* The look from which the work after the last round counts. Rounds get a look each only while
 * there are few; later the first look after the last round may already be well past it. */
static size_t after_rounds(const struct looks *looks, enum work_clock clock) {
  size_t first = looks->count - 1;
  int64_t rounds = looks->at[first].on[clock];
  while (first && looks->at[first - 1].on[clock] == rounds) first--;
  return first && looks->at[first - 1].on[clock] < rounds - 1 ? first - 1 : first;
}

struct run_phase looks_phase(const struct looks *looks, enum work_phase kind) {
  struct run_phase phase = {looks, kind};
  if (!looks->count) return phase;
  size_t first = kind == BY_STEPS ? 0 : after_rounds(looks, WORK_STEPS);
  if (kind == BY_WORK && looks_phase(looks, BY_BATCHES).count)
    first = GREATER(first, after_rounds(looks, WORK_BATCHES));
  enum work_clock clock = kind == BY_STEPS ? WORK_STEPS : WORK_BATCHES;
  int64_t round = 0;
  for (size_t i = first; i < looks->count; i++) {
    if (kind != BY_WORK && looks->at[i].on[clock] == round) continue;
    round = looks->at[i].on[clock];
    phase.looks[phase.count++] = (uint8_t)i;
  }
  if (phase.count < MIN_LOOKS) phase.count = 0;
  return phase;
}
