/* What `memspy fit` has found, and its two renderings. */
#pragma once

#include "base/buffer.h"
#include "cli/fit/confirm.h"

struct question {
  int64_t limit_bytes; /* REPORT_UNMEASURED for none */
  int64_t *sizes;
  size_t size_count;
  int power; /* 0 to choose */
};

struct caution {
  const char *text;
  const char *id;     /* of a warning; NULL if nothing is amiss */
  bool is_assumption; /* about the steps, on which the whole answer rests */
};

struct answer {
  struct estimate estimate;
  /* If the runs allow no answer: why, and a size whose run might mend that. */
  const char *lack;
  int64_t wanted_size;

  int64_t limit_bytes;       /* REPORT_UNMEASURED for none */
  struct prediction largest; /* that is safe within the limit; its size is 0 if none is */
  int64_t margin_bytes;      /* that it leaves */
  int64_t up_to;             /* the largest that may fit, if the allocator keeps nothing */
  struct confirmation confirmation;
  struct prediction *predictions;
  size_t prediction_count;
  struct caution *cautions;
  size_t caution_count;
};

struct answer answer_find(struct arena *arena, const struct samples *samples,
                          const struct question *question);
/* Replaces the predicted sizes with those that were run. */
void answer_take_checks(struct answer *answer, const struct question *question,
                        struct confirmation confirmation);

/* The prediction at the largest size that the answer speaks of. */
struct prediction answer_farthest(const struct answer *answer);

/* answer_cautions.c */
void answer_add_cautions(struct arena *arena, struct answer *answer);

/* answer_text.c and answer_json.c */
void answer_write_text(struct buffer *out, const struct answer *answer);
void answer_write_json(struct buffer *out, const struct answer *answer);

static inline const struct sample *answer_largest_run(const struct answer *answer) {
  return samples_largest(answer->estimate.forecast.samples);
}

/* The run that confirmed this size, or NULL. */
static inline const struct check *answer_check_of(const struct answer *answer, int64_t size) {
  const struct check *check = answer->confirmation.largest;
  return check && check->size == size ? check : NULL;
}

/* With what lies outside the space: as measured if it was run, and else as predicted. */
int64_t answer_total(const struct answer *answer, const struct prediction *prediction);
/* How many times the largest size that was run this is. */
double answer_reach(const struct answer *answer, const struct prediction *prediction);

/* The op that made the point's block, without its helpers. NULL for none, or without a point. */
static inline const char *answer_op_label(struct arena *arena, const struct point *point) {
  if (!point || !point->path.depth) return NULL;
  return report_path_label(arena, report_without_helpers(point->path));
}
