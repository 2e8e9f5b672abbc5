/* The streams of a thread's small blocks (guest/sampler.h). A stream's samples are within one
 * window of its bytes, but those of lines that share a stream are left to chance. So sizes have
 * streams of their own. The windows of each widen with its own bytes, so a slow leak is sampled
 * densely beside blocks of other sizes that come and go. */
#pragma once

#include "record/ledger/classes.h"
#include "record/threads/slot.h"

/* Sizes share a stream only if they are within 8 bytes or an eighth of each other. So a line whose
 * blocks vary in size leaves the streams of far smaller and far larger blocks alone. */
static inline size_t stream_of_size(size_t bytes) {
  size_t shift = (size_t)(60 - __builtin_clzll(bytes | 64));
  return LESSER(8 * (shift - 3) + (bytes >> shift), (size_t)SIZE_STREAMS - 1);
}

/* The same for the fast path, from a table that streams_start fills. */
extern INTERNAL uint8_t streams_of_small[CLASSES_SMALL_BYTES / 8];
ALWAYS_INLINE size_t stream_of_small(size_t bytes) { return streams_of_small[bytes / 8]; }

void streams_start(void);

/* Moves a stream on by a block, and gives the bytes that it stands for: 0 if it is no sample. */
int64_t streams_weigh(struct streams *streams, size_t stream, size_t bytes);

/* Whoever does costly work on each sample says here whether that is over its budget. The windows
 * widen while it is, and narrow again afterwards. */
void streams_thin_out(bool over_budget);
