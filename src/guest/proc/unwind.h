/* Walks this thread's stack. It waits for no lock, allocates nothing and needs no set-up. */
#pragma once

#include "guest/proc/trace.h"

struct unwound_frame {
  uintptr_t address; /* that its callee returns to */
  uintptr_t stack_pointer, function;
};

/* Visits the frames, innermost first and with memspy's own, until a visit returns false. */
void unwind_each(bool (*visit_frame)(const struct unwound_frame *frame, void *context),
                 void *context);

/* Gives an address inside each call, leaving out memspy's own. The walk ends at code that has no
 * unwind table. `is_frequent` lets a recent trace serve again, if the stack is still the same. */
void unwind_trace(struct trace *trace, bool is_frequent);
