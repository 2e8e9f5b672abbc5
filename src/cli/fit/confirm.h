/* Checks an answer by running it, and moves it up or down by what the runs really need. */
#pragma once

#include "cli/fit/margin.h"
#include "cli/fit/trial/trial.h"

enum outcome {
  OUTCOME_FITS,
  OUTCOME_TIGHT,     /* it stayed within the limit, but by less than runs differ */
  OUTCOME_TOO_LARGE, /* it passed the limit, or an allocation failed */
  OUTCOME_NO_ROOM,   /* this machine ran short first */
  OUTCOME_FAILED,    /* for a reason that was not seen to be memory */
  OUTCOME_COUNT
};

struct check {
  int64_t size;
  enum outcome outcome;
  const char *fault; /* with OUTCOME_FAILED: "failed with exit status 3" */
  int64_t steps;
  bool was_ended; /* after those steps */
  /* These three are REPORT_UNMEASURED unless it ran well. */
  int64_t peak_bytes, total_bytes, margin_bytes;
  /* As in a prediction, if it ran well. */
  enum phase phase;
  enum role role;
};

struct confirmation {
  struct check *checks; /* by size */
  size_t count;
  const struct check *largest; /* that fits, below any that does not; or NULL */
  const struct check *next;    /* the first that does not, or NULL */
  int64_t up_to;        /* where the line through the runs meets the limit, with no margin; or 0 */
  bool is_flat;         /* a far larger size needed no more than the first */
  const char *obstacle; /* why nothing, or nothing larger, was run; or NULL */
};

struct confirm_request {
  struct trial trial;
  struct selection selection;
  const struct estimate *estimate;
  int64_t limit_bytes;
  int64_t safe_size;
};

struct confirmation confirm(struct arena *arena, const struct confirm_request *request);
