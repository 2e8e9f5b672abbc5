/* The streams of a thread's small blocks (guest/sampler.h). A stream's samples are within one
 * window of its bytes, but those of lines that share a stream are left to chance. So sizes have
 * streams of their own. The windows of each widen with its own bytes, so a slow leak is sampled
 * densely beside blocks of other sizes that come and go. */
#pragma once

#include "record/threads/slot.h"

ALWAYS_INLINE size_t stream_of_small(size_t bytes) {
  return (uint32_t)bytes * 0x9E3779B1U >> (32 - SIZE_STREAM_BITS);
}

static inline size_t stream_of_larger(size_t bytes) {
  return SIZE_STREAMS + (bytes >> 11) % SIZE_STREAMS;
}

/* Moves a stream on by a block, and gives the bytes that it stands for: 0 if it is no sample. */
int64_t streams_weigh(struct streams *streams, size_t stream, size_t bytes);

/* Whoever does costly work on each sample says here whether that is over its budget. The windows
 * widen while it is, and narrow again afterwards. */
void streams_thin_out(bool over_budget);
