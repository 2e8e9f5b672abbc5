/* Keeps a space's highest level in each step. Call these under the lock of its log. */
#pragma once

#include "features/log/record.h"

/* Opens the record, if the log has none. */
void step_peaks_start(struct life_log *log);
void step_peaks_see(struct life_log *log, int64_t level_bytes);
void step_peaks_end_step(struct life_log *log, const struct life_shape inputs[STEP_INPUTS]);
void step_peaks_reset(struct life_log *log);
