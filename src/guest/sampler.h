/* Samples a stream of allocations by bytes. The stream is cut into windows, and one byte at a
 * random place in each is picked. A block that holds a picked byte stands for that byte's window.
 * Sums of those weights are unbiased, whatever the sizes and their order, and the windows may
 * change their width at any time. The variance of a sum is at most its bytes times the width. */
#pragma once

#include "base/base.h"

/* Valid when zeroed. One thread uses it at a time. */
struct sampler {
  int64_t until_pick; /* bytes before the next picked one */
  uint32_t window;    /* the width of that byte's window; 0 before the first */
  uint32_t rest;      /* of that window, from the picked byte on */
  uint64_t random;
};

/* Moves on by a block. If that returns true, call sampler_weigh. */
ALWAYS_INLINE bool sampler_is_due(struct sampler *sampler, size_t bytes) {
  sampler->until_pick = (int64_t)((uint64_t)sampler->until_pick - bytes);
  return sampler->until_pick < 0;
}

/* The bytes that the last block stands for, which may be 0. New windows get the given width. */
int64_t sampler_weigh(struct sampler *sampler, uint32_t window_bytes);
