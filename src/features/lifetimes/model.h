/* The log of lifetimes, and what is derived from it. */
#pragma once

#include "features/log/format.h"
#include "report/model/model.h"
#include "report/model/place.h"

#define LIFE_NEVER UINT64_MAX

struct report_shape {
  int64_t *sizes; /* NULL if it is not known */
  size_t rank;
};

/* As capture_lifetime, but `freed` is LIFE_NEVER for a block that was alive at the last reading. */
struct report_life {
  uint64_t born, freed, used, needed, read;
  uint64_t site;
  int64_t bytes, level_bytes;
  int64_t viewed_bytes; /* 0 if no read was seen */
  const struct report_op *op;
  struct report_shape shape;
  const char *dtype, *name, *variable; /* each may be NULL */
  enum role role;
  enum phase phase, freed_phase;
  uint32_t flags;
  bool outlasts_a_step; /* a later one than its own */
  /* The blocks that its operator read. Those that are not in the log are NULL. */
  const struct report_life *sources[LIFE_SOURCES];
  uint32_t source_ages[LIFE_SOURCES];
};

/* Only a capture has it. */
struct report_life_log {
  struct report_life *lives; /* by birth */
  size_t life_count;
  struct capture_round *rounds; /* by time; an open one ends with the log */
  size_t round_count;
  uint64_t step_ends[ROUNDS_OF_FIRST_STEPS];
  uint64_t peak_moment;
  int64_t dropped_bytes;
  struct capture_step_peaks *steps; /* or NULL */
  struct life_knob *knobs;          /* what an engine's analysis has found to lower the peak */
  size_t knob_count;
  const char **options; /* the settings that the framework was seen to have */
  size_t option_count;
};

/* Equal blocks of one site that were alive at the peak. */
struct report_blocks {
  int64_t bytes, count;
  struct report_shape shape;
  const char *dtype, *name, *role, *freed_in, *kept_by, *file; /* each may be NULL */
  int64_t line;
  struct report_path path;
  uint64_t site; /* of one of them, if read from a capture */
};

struct report_step_peaks {
  int64_t usual_bytes, highest_bytes, highest_step;
  struct report_shape *usual_input, *highest_input; /* NULL if none was seen */
  size_t usual_input_count, highest_input_count;
};

/* The larger blocks of one round, for drawing. Time is counted in births from the round's start. */
struct report_lifetimes {
  int64_t step, length, peak_at;
  struct report_lifetime {
    int64_t bytes, from, to;
    enum role role;
    const char *label;
  } * blocks;
  size_t block_count;
  struct report_stretch {
    enum phase phase;
    int64_t from;
  } * phases;
  size_t phase_count;
};

static inline bool life_is_alive(const struct report_life *life, uint64_t moment) {
  return life->born <= moment && moment <= life->freed;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define LIVES_EACH(log, life)                                                                  \
  for (const struct report_life *life = (log)->lives; life < (log)->lives + (log)->life_count; \
       life++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The round that holds `moment`, or NULL. */
const struct capture_round *life_round_at(const struct report_life_log *log, uint64_t moment);

/* Whether every read between the two moments was seen. */
bool life_reads_were_seen(const struct report_life_log *log, uint64_t from, uint64_t to);

/* "[8, 1024]", and for several "[8, 1024] and [8]". */
const char *report_shape_label(struct arena *arena, struct report_shape shape);
const char *report_shapes_label(struct arena *arena, const struct report_shape *shapes,
                                size_t count);
/* "[8192, 4000] float32", or NULL without a shape. */
const char *report_tensor_label(struct arena *arena, struct report_shape shape, const char *dtype);

struct report_shape report_shape_of(struct arena *arena, const struct life_shape *shape);
bool report_shapes_are_equal(struct report_shape first, struct report_shape second);

/* The block's own name, or else that of the layer or the node that made it. It may be NULL. */
const char *life_name(const struct report_life *life);
/* What keeps the block: a variable, or else what its role tells, or NULL. */
const char *life_keeper(const struct report_life *life);

/* The space's highest level in start-up and in evaluation. */
int64_t life_floor_outside_steps(const struct report_space *space);
