/* Records what the emulated GPU and the engines tell of a dry run. Call these inside a guard, with
 * none of the recorder's locks held. Outside a dry run they do nothing. */
#pragma once

#include "features/dry_run/format.h"

/* NULL outside a dry run. */
const struct device_settings *dry_run_settings(void);

void dry_run_see_peak(int index, int ordinal, const struct device_level *level);
void dry_run_see_unknown_call(const char *name);
void dry_run_see_gap(enum device_gap gap);
void dry_run_see_communicator(int ranks);

/* The program read a value that was never computed, as "a tensor's truth". Each place is kept once.
 * If a size follows from the value, no level from now on is sure. */
void dry_run_see_guess(const char *file, uint32_t line, const char *what, bool decides_size);

/* Whether the process has made enough steps, and should end before it does more work. The first
 * needs no guard. The second notes that it ends for that reason. */
bool dry_run_has_seen_enough(void);
void dry_run_note_end(void);
