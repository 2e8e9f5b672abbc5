/* Hooks for longjmp. A signal handler may jump out of a call that was being recorded. */
#include <setjmp.h>

#include "common/next.h"
#include "record/threads/guard.h"

_Noreturn void __longjmp_chk(jmp_buf target, int value);

#define EACH_FUNCTION(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)
NEXT_FUNCTIONS(EACH_FUNCTION)

#define DEFINE_JUMP(name)                     \
  HOOK void name(jmp_buf target, int value) { \
    guard_abandon();                          \
    NEXT(name)(target, value);                \
    __builtin_unreachable();                  \
  }
EACH_FUNCTION(DEFINE_JUMP)
