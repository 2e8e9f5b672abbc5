/* The recorder's life: set-up at the first call, a new capture in each forked child, steps and
 * resets, and the end. */
#pragma once

#include "record/ledger/state.h"

/* Defined by whoever links the recorder, and called once, at the first guard_enter. It may call
 * notes_warn. */
void recorder_describe_host(struct recorder_host *host);
/* Also the host's to define. Until it is true, every call passes through uncounted. */
bool recorder_may_start(void);

/* A fork handler for the child, for kernels that do not wipe pages. It needs no guard. */
void recorder_note_fork(void);

/* False after vfork, where the capture is the parent's. */
bool recorder_is_ours(void);

/* Marks the capture, unless it is another process's. A helper's may then be moved into a pack, so
 * record everything first. It needs no guard, and is safe in a signal
 * handler and after vfork. */
void recorder_mark(enum capture_state state);

/* Says that the program's work has ended, before anything is torn down. Only the first call counts.
 * Call it outside a guard. It is safe in a signal handler and after vfork. */
void recorder_end_work(void);

/* Call these inside a guard. */
/* From now on no lesser source ends a step. Returns the greatest source so far. */
enum step_source recorder_claim_steps(enum step_source source);
/* Claims the steps and ends one. Returns false, and does neither, if a greater source has them. */
bool recorder_step(enum step_source source);
void recorder_set_startup(bool active);
void recorder_reset(void);
/* Brings the measurements up to date for a report. */
void recorder_measure(bool at_exit);
