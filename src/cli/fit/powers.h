/* Finds blocks that grow faster than the size does. Two runs are enough for that, since one block
 * has no constant part: attention's scores are four times as large at twice the length. */
#pragma once

#include "cli/fit/moments.h"

/* The blocks that follow one power of the size, in the largest run. */
struct power_blocks {
  double bytes;        /* about the most that they held together */
  const char *example; /* what made the largest of them; NULL if there are none */
  double *at_points;   /* what the logged ones held at each point; NULL if none was logged */
};

/* Fills `found` by power, from 2 up. Each block without a twin gets the power of its op. */
void powers_find(struct arena *arena, const struct samples *samples, struct moments *moments,
                 struct power_blocks found[CURVE_MAX_POWER + 1]);
