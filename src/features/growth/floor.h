/* The looks of a history (looks.c), and the verdict on one series of levels at them (floor.c).
 * Both are pure and use no floating point, whose flags are the program's: they serve the recorder,
 * the report and the tests. */
#pragma once

#include "features/growth/format.h"

#define MAX_LEVEL_BYTES ((int64_t)1 << 43)

/* Oldest first. Readings never fall, whatever the record holds. */
struct looks {
  size_t count;
  uint8_t slots[MAX_LOOKS];
  uint32_t serials[MAX_LOOKS];
  struct work at[MAX_LOOKS];
  int64_t own_ns[MAX_LOOKS]; /* the wall clock, less what a busy machine added */
};

void looks_read(struct looks *looks, const struct capture_point *points, size_t slot_count);

/* Copies levels from their slots into the order of the looks, within 0 and MAX_LEVEL_BYTES. */
void looks_order(const struct looks *looks, const int64_t *by_slot, int64_t *bytes);

/* The slot for the next look: a free one, or that of the look which is missed least. */
size_t looks_find_slot(const struct looks *looks, const struct work *now);

/* When the next look is due on a clock, so that n steps take about 48 ln(n) looks. */
static inline int64_t looks_stride(int64_t reading, int64_t least) {
  return GREATER(reading / 48, least);
}

/* A run has up to three phases, each with its own measure of work. */
enum work_phase {
  BY_STEPS,
  BY_BATCHES, /* the calls of a model after the last step */
  BY_WORK,    /* what follows the last of either, or the whole run */
  WORK_PHASES
};

/* That many stairs are more than chance makes, or one call that builds its result. */
enum { MIN_LOOKS = 5, MANY_STAIRS = 10 };

struct run_phase {
  const struct looks *all;
  enum work_phase kind;
  size_t count; /* 0 if there are fewer than MIN_LOOKS */
  uint8_t looks[MAX_LOOKS];
};

struct run_phase looks_phase(const struct looks *looks, enum work_phase kind);

/* The measure of work in the phase. */
static inline enum work_clock phase_clock(const struct run_phase *phase) {
  return phase->kind == BY_WORK    ? WORK_ALLOCATED
         : phase->kind == BY_STEPS ? WORK_STEPS
                                   : WORK_BATCHES;
}

enum leak_finding {
  FINDING_FLAT,
  FINDING_UNSURE, /* it rose, but could as well be loading, a cache or chance */
  FINDING_LEAK,
};

struct stair {
  int64_t bytes;
  size_t look;
};

struct rise {
  bool is_mixed; /* the caller sets it for a series that may also hold what other lines loaded */
  enum leak_finding finding;
  size_t start, last; /* the look before its first stair, and the last before any teardown */
  int64_t bytes;
  size_t stair_count;
  struct stair
      stairs[MAX_LOOKS]; /* the floor, where it rose; a block loaded on the way is cut out */
};

/* `bytes` has a level for each look of the whole run. */
void floor_judge(const struct run_phase *phase, const int64_t *bytes, struct rise *rise);

/* Whether a steady gain is large enough to report. `rounds` is 0 without steps. */
bool floor_is_notable(int64_t bytes, int64_t rounds);

static inline int64_t floor_between(const int64_t *bytes, size_t first, size_t last) {
  int64_t lowest = bytes[first];
  while (++first <= last) lowest = LESSER(lowest, bytes[first]);
  return lowest;
}
