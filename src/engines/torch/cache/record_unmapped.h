/* Tensors with no memory behind them. A pool that sleeps, as vLLM's does, unmaps its segments and
 * keeps their tensors. Call these under the CUDA lock, but for unmapped_is_any. */
#pragma once

#include "guest/ranges.h"
#include "record/ledger/space.h"

struct unmapped {
  struct ranges ranges; /* emptied once no tensor lies in them */
  int64_t bytes;        /* of the tensors in them */
};

void unmapped_add(struct unmapped *unmapped, struct space *tensors, uint64_t start, uint64_t bytes);
void unmapped_remove(struct unmapped *unmapped, struct space *tensors, uint64_t start,
                     uint64_t bytes);
/* After a tensor has come or gone. */
void unmapped_see_tensor(struct unmapped *unmapped, struct space *tensors, uint64_t start,
                         uint64_t bytes);

static inline bool unmapped_is_any(const struct unmapped *unmapped) {
  return LOAD(unmapped->ranges.count);
}
