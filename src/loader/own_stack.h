/* For work that may not fit on the program's stack, such as a signal handler's. */
#pragma once

#include <stdbool.h>

struct own_stack {
  _Alignas(16) char bytes[256 << 10];
  bool in_use;
};

/* Calls `function` on `stack`, unless a call is running there already. So this is for work that is
 * to be done once. */
void own_stack_call(struct own_stack *stack, void (*function)(void));
