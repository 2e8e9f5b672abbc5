/* Counts blocks by site (capture/site.h). Like a row, a site has one cell for each writer that has
 * used it, so counting takes no lock. Call these inside a guard. */
#pragma once

#include "capture/site.h"
#include "record/ledger/types.h"

/* Blocks of the heap from this size on are counted exactly. SIZE_MAX while sites are off. */
extern INTERNAL size_t sites_min_exact_bytes;

/* The site of a block that this thread is making in `row`. A stack may be walked, so
 * call it before taking a space's lock. */
uint64_t site_here(struct row *row, size_t bytes);
uint64_t site_of_sample(struct row *row);

/* For the ledger's writer, before it counts a new block: gives `site`, or beyond the limit the same
 * without its stacks. That is the value to keep with the block. */
uint64_t sites_admit(struct ledger *ledger, uint64_t site);

/* For the ledger's writer. `peak_before` is what ledger_alloc or ledger_free returned for the same
 * block. */
void sites_alloc(struct ledger *ledger, uint64_t site, size_t bytes, int64_t peak_before);
void sites_free(struct ledger *ledger, uint64_t site, size_t bytes, int64_t peak_before);

/* Just after sites_alloc, for a sample: the size of the block itself. */
void sites_note_sample(struct ledger *ledger, uint64_t site, size_t bytes);

/* Visits each cell, so a site comes once for each writer. It takes no lock. */
void sites_each(void (*visit)(uint64_t site, int64_t live_bytes, void *context), void *context);

/* Begins sites in a new capture, before inherited blocks are counted. */
bool sites_restart(void);
void sites_reset(void);
void sites_end_work(void);

/* Notes the width of a sampler's windows, from which the report works out the errors. */
void sites_note_window(int64_t window_bytes);

/* The calling thread's stack in an interpreter, as local.lent_python_stack takes it; or 0. */
uint32_t sites_script_stack(void);
