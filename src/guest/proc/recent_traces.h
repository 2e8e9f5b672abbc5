/* A loop allocates from a few stacks again and again. A stack is the same as an earlier one if the
 * walk begins at the same place, and the words that led the unwinder are still there. To check that
 * costs far less than unwinding. A thread that finds another one here does not wait, but unwinds.
 */
#pragma once

#include "guest/proc/trace.h"

enum { TRAIL_MAX_WORDS = 3 * UNWIND_MAX_FRAMES };

/* The return addresses that a walk has passed, innermost first, and then its frame pointers. */
struct trail {
  uintptr_t start; /* in the frame of the function that walks; 0 if it cannot be checked */
  size_t count;
  uint32_t offsets[TRAIL_MAX_WORDS]; /* from the start */
  uintptr_t values[TRAIL_MAX_WORDS];
};

/* Returns false if the stack above `start` is not one of the recent ones. */
bool recent_traces_find(uintptr_t start, struct trace *trace);

/* Gives a trail to fill in, which must then be given to recent_traces_end; or NULL. */
struct trail *recent_traces_begin(uintptr_t start);
void recent_traces_add_frame(struct trail *trail, uintptr_t address, uintptr_t stack_pointer);
void recent_traces_end(struct trail *trail, const struct trace *trace);
