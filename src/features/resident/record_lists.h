/* Keeps all owners of a measurement. Call these under the lock of the measurements. */
#pragma once

#include "features/resident/record_owners.h"

/* Each writes the list that goes with the count `serial`, which the caller publishes afterwards.
 * Without memory there is no such list, and the reader makes do with the largest owners. */
void lists_keep_near_peak(struct owners *owners, uint64_t serial);
void lists_keep_absent(const struct owners *owners, uint64_t serial);

/* For a reset, after which the counts start again. */
void lists_withdraw(void);
void lists_restart(void);
