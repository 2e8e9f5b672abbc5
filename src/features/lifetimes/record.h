/* What an engine adds to the log of lifetimes. Births and frees are always logged. Reads and shapes
 * cost more, so they are asked for only while a round is watched: in start-up, in the first steps,
 * and in a few that go higher than those.
 *
 * Call these inside a guard, with no lock held. */
#pragma once

#include "features/lifetimes/format.h"
#include "record/ledger/types.h"

extern INTERNAL bool lifetimes_watching;
/* This one needs no guard. */
static inline bool lifetimes_are_watched(void) { return LOAD(lifetimes_watching); }

/* An engine will tell of reads. Until then no round is watched. This needs no guard either. */
void lifetimes_reads_are_told(void);

/* A tensor, or an array, that lies in the block which starts at `address`. */
struct life_view {
  uintptr_t address;
  struct life_shape shape;
  const char *dtype;
  int64_t bytes; /* that its elements take */
};

/* An operator's reads last until it ends. Give only the outermost operator's begin and end. */
void lifetimes_begin_operator(void);
void lifetimes_read(const struct life_view *view);
void lifetimes_end_operator(void);

/* Gives a block its shape, if it has none, and its name, unless that is NULL. */
void lifetimes_describe(const struct life_view *view, const char *name, enum life_flag flags);
void lifetimes_label(uintptr_t address, enum role role);

/* An outermost call of a model begins and ends. `model` tells models apart. */
void lifetimes_begin_pass(uintptr_t model, const struct life_shape inputs[STEP_INPUTS]);
void lifetimes_end_pass(void);
/* Until the pass ends or the second is called, what this thread makes is LIFE_UNTRAINED. */
void lifetimes_pass_is_untrained(void);
void lifetimes_pass_is_trained(void);
bool lifetimes_pass_seems_untrained(void);
