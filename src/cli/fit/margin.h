/* What a size that was not run may need beyond its prediction. Most of that is freed memory that
 * the allocator keeps and cannot use again, which follows no curve. */
#pragma once

#include "cli/fit/forecast.h"
#include "cli/fit/outside.h"

struct estimate {
  struct forecast forecast;
  struct outside outside;
  double *scratch; /* for margin_bytes: one for each point of the largest run, and one more */
};

/* The space's predicted peak with what lies outside it, and no margin. */
int64_t estimate_total(const struct estimate *estimate, const struct prediction *prediction);

int64_t margin_bytes(const struct estimate *estimate, const struct prediction *prediction);

/* For a size that was run: by how much the next run may be higher. `kept_bytes` is what the
 * allocator kept in this one. */
int64_t margin_of_run(enum whole whole, int64_t total_bytes, int64_t kept_bytes);
