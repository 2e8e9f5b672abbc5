#include "record/sites/streams.h"

#include "record/sites/sites.h"

enum {
  FIRST_WINDOW_BITS = 15,
  RISE_WINDOW_BITS = 16,
  STEADY_WINDOW_BITS = 19,
  SAMPLES_PER_WIDTH = 32,
  SAMPLES_PER_THINNING = 64,
  MAX_EXTRA_BITS = 5,
};

uint8_t streams_of_small[CLASSES_SMALL_BYTES / 8];

static uint32_t taken_counts[STREAM_COUNT], extra_bits;

void streams_start(void) {
  for (size_t i = 0; i < sizeof streams_of_small; i++)
    streams_of_small[i] = (uint8_t)stream_of_size(8 * i);
}

int64_t streams_weigh(struct streams *streams, size_t stream, size_t bytes) {
  struct sampler *sampler = &streams->samplers[stream];
  sampler->until_pick = streams->until_pick[stream];
  int64_t weight = 0;
  if (sites_min_exact_bytes == SIZE_MAX) {
    sampler->until_pick = INT32_MAX;
  } else if (sampler_is_due(sampler, bytes)) {
    uint32_t most = stream == STREAM_OF_RISES ? RISE_WINDOW_BITS : STEADY_WINDOW_BITS;
    uint32_t bits =
        LESSER(FIRST_WINDOW_BITS + LOAD(taken_counts[stream]) / SAMPLES_PER_WIDTH, most);
    sites_note_window(sampler->window);
    weight = sampler_weigh(sampler, (uint32_t)1 << (bits + LOAD(extra_bits)));
    if (weight && bits < most) SHARED_ADD(taken_counts[stream], 1);
  }
  streams->until_pick[stream] = (int32_t)sampler->until_pick;
  return weight;
}

void streams_thin_out(bool over_budget) {
  static uint32_t calls;
  if (SHARED_ADD(calls, 1) % SAMPLES_PER_THINNING) return;
  uint32_t bits = LOAD(extra_bits);
  if (over_budget && bits < MAX_EXTRA_BITS) STORE(extra_bits, bits + 1);
  if (!over_budget && bits > 0) STORE(extra_bits, bits - 1);
}
