/* Finds the only candidate that can have more than half of the weight, in one pass and without
 * memory (Boyer and Moore). Whether it has that much takes a second pass, which is the caller's. */
#pragma once

#include "base/base.h"

/* It starts with any leader, and a lead of 0. */
struct majority_vote {
  const void *leader;
  int64_t lead;
};

/* `agrees` says whether the candidate counts as the same as the present leader. */
static inline void vote_cast(struct majority_vote *vote, const void *candidate, int64_t weight,
                             bool agrees) {
  vote->lead += agrees ? weight : -weight;
  if (vote->lead < 0) *vote = (struct majority_vote){candidate, -vote->lead};
}
