/* Finds the same moment in every run: the birth of the same block. */
#pragma once

#include "cli/fit/samples.h"

struct moment {
  /* One for each run. The largest run always has one; another may have NULL. */
  const struct point *points[CURVE_MAX_POINTS];
  size_t at; /* the place of the largest run's point in its course */
  /* Its op is in a loop that turns more often at a larger size, so the points need not be alike,
   * and only a line may be drawn through them. */
  bool is_loose;
};

struct moments {
  struct moment *items; /* by stretch and time, and after each stretch the tops of its loops */
  size_t count;
  /* For each span of the largest run: the power of the size that its block follows. It is NAN if
   * the block has no twin. */
  double *powers;
};

struct moments moments_match(struct arena *arena, const struct samples *samples);
