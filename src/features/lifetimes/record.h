/* What an engine adds to the log of lifetimes. Births and frees are always logged. Reads and shapes
 * cost more, so they are asked for only while a round is watched: in start-up, in the first steps,
 * and in a few that go higher than those.
 *
 * Call these inside a guard, with no lock held. */
#pragma once

#include "features/lifetimes/record_reads.h"

extern INTERNAL bool lifetimes_watching;
/* This one needs no guard. */
static inline bool lifetimes_are_watched(void) { return LOAD(lifetimes_watching); }

/* An engine will tell of reads. Until then no round is watched. This needs no guard either. */
void lifetimes_reads_are_told(void);

/* An outermost operator begins. Its reads go to record_reads.h. */
void lifetimes_begin_operator(void);

/* An outermost call of a model begins and ends. `model` tells models apart. */
void lifetimes_begin_pass(uintptr_t model, const struct life_shape inputs[STEP_INPUTS]);
void lifetimes_end_pass(void);
/* Until the pass ends or the second is called, what this thread makes is LIFE_UNTRAINED. */
void lifetimes_pass_is_untrained(void);
void lifetimes_pass_is_trained(void);
bool lifetimes_pass_seems_untrained(void);
