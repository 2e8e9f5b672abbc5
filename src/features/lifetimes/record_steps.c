#include "features/lifetimes/record_steps.h"

#include <string.h>

#include "capture/writer.h"

void step_peaks_start(struct life_log *log) {
  if (LIKELY(log->steps)) return;
  registry_lock();
  struct capture_step_peaks *record = capture_begin(RECORD_STEP_PEAKS, sizeof *record);
  if (record) {
    record->space = log->space->id;
    record->open.step = LOAD(capture_header->steps) + 1;
    capture_commit();
  }
  PUBLISH(log->steps, record);
  registry_unlock();
}

void step_peaks_see(struct life_log *log, int64_t level_bytes) {
  if (log->steps && level_bytes > log->steps->open.high_bytes)
    STORE(log->steps->open.high_bytes, level_bytes);
}

/* A reservoir: every step has the same chance to be in it, whatever rhythm the steps have. */
static uint64_t sample_slot(uint64_t count) {
  if (count < STEP_SAMPLES) return count;
  uint64_t mixed = count * 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U;
  return (mixed >> 16) % (count + 1);
}

void step_peaks_end_step(struct life_log *log, const struct life_shape inputs[STEP_INPUTS]) {
  struct capture_step_peaks *record = log->steps;
  if (!record) return;
  struct step_sample ended = record->open;
  memcpy(ended.inputs, inputs, sizeof ended.inputs);
  if (ended.high_bytes > record->highest.high_bytes) {
    /* Of several steps in a row that are about as high, the first shows the jump. */
    if (life_is_clearly_above(ended.high_bytes, record->risen_bytes)) {
      record->risen_bytes = ended.high_bytes;
      record->before_highest_bytes = record->last_bytes;
    }
    record->highest = ended;
  }
  uint64_t slot = sample_slot(record->count++);
  if (slot < STEP_SAMPLES) record->samples[slot] = ended;
  record->last_bytes = ended.high_bytes;
  record->open = (struct step_sample){.step = LOAD(capture_header->steps) + 1};
}

void step_peaks_reset(struct life_log *log) {
  if (!log->steps) return;
  memset(&log->steps->count, 0, sizeof *log->steps - offsetof(struct capture_step_peaks, count));
  log->steps->open.step = 1;
}
