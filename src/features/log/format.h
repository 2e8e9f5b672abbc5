/* The capture's log of lifetimes: when each large block of a space was born, read and freed.
 *
 * Time is counted in moments. A space's clock moves on at each birth and at each new peak, and a
 * block is alive from its `born` to its `freed`, both included.
 *
 * Work is cut into rounds: a step, an evaluation, or a part of either that is too long. The log has
 * the blocks that are alive, those that were alive at the peak, and those of a few rounds. The
 * slots of all others are used again, so its size does not follow the run's length.
 *
 * Where roles are followed it also has the smaller tensors, and the blocks that only a label has
 * made known. These are untimed: they do not move the clock, and are kept only while they are alive
 * or belong to the peak. */
#pragma once

#include "base/base.h"
#include "capture/format.h"

enum {
  RECORD_LIFE_LOG = 176,
  RECORD_LIVES,
  RECORD_LIFE_NAME,
  RECORD_STEP_PEAKS,
  RECORD_LIFE_OPTION
};

enum { LIFE_MIN_BYTES = 64 << 10, LIFE_MAX_RANK = 5, LIVES_IN_CHUNK = 8, LIFE_MAX_NAMES = 8192 };
enum { LIFE_SOURCES = 4 };

struct life_shape {
  uint32_t rank; /* 0 if it is not known */
  uint32_t sizes[LIFE_MAX_RANK];
};

enum life_flag {
  LIFE_REFUSED = 1,         /* a request that failed, logged as if it had lived for one moment */
  LIFE_UNTRAINED = 2,       /* made before its pass had met any weight that an optimizer has */
  LIFE_PASS_UNTRAINED = 4,  /* and that pass never met one */
  LIFE_STRAY = 8,           /* the gradient of a weight that no optimizer has */
  LIFE_READ_ELSEWHERE = 16, /* read outside the forward and the backward pass */
  LIFE_IS_VARIABLE = 32,    /* its variable is no container of it, but the tensor itself */
  LIFE_KEPT_WHOLE = 64,     /* its variable leads to most of it, and not only to a slice */
  LIFE_HANDED_ON = 128,     /* read in the forward phase, outside the untrained part of a pass */
};

/* What an untimed block has for its level. With the second, `born` may be too early. */
enum { LIFE_UNTIMED = 0, LIFE_AGE_IS_GUESSED = -1 };

struct capture_lifetime {
  uint64_t born;  /* 0 for a vacant slot */
  uint64_t freed; /* 0 while it is alive */
  /* Its last read before any in a backward pass, its first read in one, and its last read of all.
   * Each is 0 for none. Reads are seen only while a round is watched. */
  uint64_t used, needed, read;
  uint64_t site;
  int64_t bytes;
  int64_t level_bytes; /* the space's, just after the birth; or one of the two above */
  struct life_shape shape;
  uint16_t dtype, name; /* the numbers of names, or 0 */
  uint8_t role, phase, freed_phase, flags;
  uint32_t viewed_kib;    /* the part that its last read took, rounded up */
  uint16_t variable;      /* the name of the last that was seen to lead to it, or 0 */
  uint16_t forward_layer; /* in the backward pass: the op of the layer that it is for, or 0 */
  /* The first blocks that the operator which made it has read, by how many moments older they are.
   * The rest are 0. */
  uint32_t sources[LIFE_SOURCES];
};

static inline bool life_is_timed(const struct capture_lifetime *life) {
  return life->level_bytes > LIFE_UNTIMED;
}

static inline bool life_spans(const struct capture_lifetime *life, uint64_t moment) {
  return life->born && life->born <= moment && (!life->freed || moment <= life->freed);
}

struct capture_lives {
  struct capture_record record;
  uint32_t space, unused;
  struct capture_lifetime lives[LIVES_IN_CHUNK];
};

struct capture_round {
  uint64_t first, last;  /* `first` is 0 for no round, and `last` for one that is open */
  uint64_t watched_from; /* reads were seen from here to its end; 0 if they were not */
  int64_t high_bytes;
  uint32_t step; /* from 1 */
  uint32_t is_evaluation;
};

/* The highest round of each of the first steps, the highest of all later ones, and the open one. */
enum { ROUNDS_OF_FIRST_STEPS = 3, ROUND_HIGHEST = ROUNDS_OF_FIRST_STEPS, ROUND_OPEN, ROUND_COUNT };

struct capture_life_log {
  struct capture_record record;
  uint32_t space, unused;
  uint64_t clock;
  /* The latest peak that was noticed. A higher one in the space's own record came after `clock`. */
  int64_t peak_bytes;
  uint64_t peak_moment;
  int64_t dropped_bytes; /* the largest block that found no room */
  struct capture_round rounds[ROUND_COUNT];
  uint64_t step_ends[ROUNDS_OF_FIRST_STEPS]; /* the moments, of the first steps; 0 for none */
};

/* `peak_bytes` is the peak in the space's own record. */
static inline uint64_t life_peak_moment(const struct capture_life_log *log, int64_t peak_bytes) {
  return log->peak_bytes >= peak_bytes ? log->peak_moment : log->clock + 1;
}

/* Only a model has rounds, so the log also keeps how any program began: all that was born up to
 * this moment. */
static inline uint64_t life_opening_end(const uint64_t step_ends[ROUNDS_OF_FIRST_STEPS]) {
  enum { MAX_MOMENTS = 4096 };
  uint64_t last = step_ends[ROUNDS_OF_FIRST_STEPS - 1];
  return last ? LESSER(last, MAX_MOMENTS) : MAX_MOMENTS;
}

/* Names are numbered from 1, in the order of their records. A RECORD_LIFE_OPTION has the same form:
 * it is the name of a setting that the installed framework has. */
struct capture_life_name {
  struct capture_record record;
  char text[];
};

enum { STEP_SAMPLES = 64, STEP_INPUTS = 3 };

struct step_sample {
  int64_t high_bytes; /* 0 for none */
  uint64_t step;      /* from 1 */
  struct life_shape inputs[STEP_INPUTS];
};

/* A space's highest level in each step, without start-up and evaluation. */
struct capture_step_peaks {
  struct capture_record record;
  uint32_t space, unused;
  uint64_t count; /* of the steps that have ended */
  struct step_sample open, highest;
  int64_t last_bytes;
  /* The last step that went clearly above all before it, and the step before that one. */
  int64_t risen_bytes, before_highest_bytes;
  struct step_sample samples[STEP_SAMPLES]; /* all steps, or a fair sample of them */
};

/* Whether a level differs enough from another to be worth a round of its own. */
static inline bool life_is_clearly_above(int64_t bytes, int64_t other_bytes) {
  return bytes - other_bytes > GREATER(other_bytes / 32, MIB);
}
