/* memspy fit --gpu: finds by dry runs where a job stops fitting. */
#pragma once

#include "base/buffer.h"
#include "cli/fit/trial/trial.h"
#include "features/dry_run/model.h"

struct search {
  struct attempt {
    int64_t size;
    const struct report_dry_run *run;
    int64_t in_use_bytes; /* the peak without any idle cache, which follows the size smoothly */
  } * attempts;           /* by size */
  size_t count;
  /* Once it is done. Each may be NULL. */
  const struct attempt *largest;   /* that surely fits, below any that does not */
  const struct attempt *too_large; /* the first that surely does not */
  const struct attempt *spoilt;    /* the first that has no verdict, other than for being close */
};

/* Starts with `sizes`, of which there may be none. */
struct search search_run(struct arena *arena, struct trial *trial, const int64_t *sizes,
                         size_t size_count);

/* search_write.c */
void search_write_text(struct buffer *out, const struct search *search);
void search_write_json(struct buffer *out, const struct search *search);
