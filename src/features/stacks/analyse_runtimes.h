/* Matches a stack's functions against those of common allocators, and against the engines' rules.
 */
#pragma once

#include "features/stacks/model.h"

/* Sets the allocator frames and the purpose of one stack, whose frames have their names. */
void runtimes_recognise(struct report_stack *stack);
