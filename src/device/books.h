/* How full each device is: what the program was given, and allowances for what a real device would
 * have spent besides.
 *
 * A full device goes on giving, so that the user learns how much is missing. But a caching
 * allocator frees its idle memory only when it is refused. So a caller that would retry is refused
 * once, whenever its request would take the device past both its capacity and its highest level. */
#pragma once

#include "device/spec/link.h"

/* One lock serves the whole library. */
void books_lock(void);
void books_unlock(void);

/* None of these may be called under the lock. */

/* Returns false for a refusal. The bytes count towards the peak only from books_note_peak on. */
bool books_take(int ordinal, size_t bytes);
void books_give_back(int ordinal, size_t bytes);
void books_note_peak(int ordinal);
/* While a graph is being captured nothing may be freed, so nobody would retry. */
void books_count_captures(int change);

/* An allowance lies between `least_bytes` and `most_bytes`, and counts as their mean. */
struct allowance {
  int64_t least_bytes, most_bytes;
};
/* `sign` is -1 to take it back. */
void books_allow(int ordinal, enum device_allowance kind, struct allowance allowance, int sign);
/* For what is needed by one call at a time: raises the allowance to this, if it is lower. */
void books_allow_at_least(int ordinal, enum device_allowance kind, struct allowance allowance);

/* What the program holds, or the most that it has held since the restart. */
int64_t books_given_bytes(int ordinal, bool at_most);
void books_restart_most_given(int ordinal);
/* With the allowances, and at most the capacity. */
int64_t books_used_bytes(int ordinal);
