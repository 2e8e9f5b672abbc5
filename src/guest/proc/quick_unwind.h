/* Walks this thread's stack for the few functions that the caller cares about. It remembers the
 * size of the frame at each return address, so a frame that was seen before costs one lookup. */
#pragma once

#include "base/base.h"

/* What a function means to the caller: NULL for nothing, or this to end the walk there. */
#define QUICK_UNWIND_END ((const void *)1)
typedef const void *quick_unwind_describer(uintptr_t function);

/* NULL without memory. */
struct quick_unwinder *quick_unwinder_new(quick_unwind_describer *describe);

/* Gives the meanings of the frames that have one, innermost first, and returns their number.
 * `stack_end` is an address in a caller's frame beyond the walk's end, or NULL if none is known.
 * Without one, and at any new frame, the unwinder proper does the job, and `was_slow` says so. */
size_t quick_unwind(struct quick_unwinder *unwinder, const void *stack_end, const void **meanings,
                    size_t capacity, bool *was_slow);
