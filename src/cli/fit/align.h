/* Pairs the points of one stretch in two runs. Both make the same blocks in the same order, but the
 * smaller run's log lacks those that were still too small for it. So this is a diff. */
#pragma once

#include "cli/fit/course.h"

struct sequence {
  const struct point *points;
  size_t count;
};

/* Gives, for each point of `large`, its twin in `small` or NULL. `ratio` is that of their sizes. */
const struct point **align(struct arena *arena, struct sequence small, struct sequence large,
                           double ratio);

/* How many times as large a block is as its twin. Shapes are preferred, since a cache rounds. */
double align_growth(const struct report_life *small, const struct report_life *large);

/* The power of `ratio` that `growth` is. It is a whole number if it is near one. */
double align_power(double growth, double ratio);
