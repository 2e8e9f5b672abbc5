#include "engines/torch/cache/record_unmapped.h"

#include "capture/writer.h"

static uint64_t overlap(struct ranges *ranges, uint64_t start, uint64_t bytes) {
  uint64_t end = ranges_end(start, bytes), shared = 0;
  for (const struct range *at = ranges_from(ranges, start); at && at->start < end; at = at->next[0])
    shared += LESSER(at->end, end) - GREATER(at->start, start);
  return shared;
}

static bool cut(struct ranges *ranges, uint64_t start, uint64_t bytes) {
  uint64_t end = ranges_end(start, bytes);
  bool any = false;
  for (struct range *at; (at = ranges_from(ranges, start)) && at->start < end; any = true)
    ranges_cut(ranges, at, start, end);
  return any;
}

/* Tensors change without the CUDA lock, so a running total could miss one. */
static void recount(struct unmapped *unmapped, struct space *tensors) {
  uint64_t bytes = 0;
  size_t cursor = 0;
  lock_take(&tensors->lock);
  for (const struct table_entry *at; (at = table_next(&tensors->blocks, &cursor));)
    bytes += overlap(&unmapped->ranges, at->key, at->bytes);
  lock_release(&tensors->lock);
  STORE(unmapped->bytes, (int64_t)bytes);
  if (!bytes) cut(&unmapped->ranges, 0, UINT64_MAX);
}

void unmapped_add(struct unmapped *unmapped, struct space *tensors, uint64_t start,
                  uint64_t bytes) {
  if (!bytes) return;
  cut(&unmapped->ranges, start, bytes);
  if (!ranges_add(&unmapped->ranges, start, ranges_end(start, bytes))) capture_lose(LOSS_NO_MEMORY);
  recount(unmapped, tensors);
}

void unmapped_remove(struct unmapped *unmapped, struct space *tensors, uint64_t start,
                     uint64_t bytes) {
  if (bytes && cut(&unmapped->ranges, start, bytes)) recount(unmapped, tensors);
}

void unmapped_see_tensor(struct unmapped *unmapped, struct space *tensors, uint64_t start,
                         uint64_t bytes) {
  if (overlap(&unmapped->ranges, start, bytes)) recount(unmapped, tensors);
}
