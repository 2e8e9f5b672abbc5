/* The libc functions behind a file's hooks. Say NEXT_FUNCTIONS(EACH) once, where EACH(X) applies X
 * to each name, and call NEXT(name)(...). They are looked up at start-up, since a lookup takes a
 * lock that a signal handler or a forked child may never get. */
#pragma once

#include "common/hook.h"
#include "loader/symbols.h"

#define NEXT_MEMBER_(name) __typeof__(name) *(name);
#define NEXT_RESOLVE_(name) next.name = symbols_for_caller(&next, #name);

#define NEXT_FUNCTIONS(EACH)                                         \
  static struct { EACH(NEXT_MEMBER_) } next;                         \
  __attribute__((constructor(101))) static void resolve_next(void) { \
    symbols_start();                                                 \
    EACH(NEXT_RESOLVE_)                                              \
  }

#define NEXT(name) (LIKELY(next.name) ? next.name : (resolve_next(), next.name))
