/* Hooks for giving up rights. Another user cannot open the capture to make it larger, and a seccomp
 * filter may kill the process for any call that the program itself does not make. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "common/next.h"
#include "guest/lock.h"
#include "process/exit_report.h"
#include "process/fork.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

#define EACH_FUNCTION(X) X(prctl) X(syscall) X(setuid) X(setresuid)
NEXT_FUNCTIONS(EACH_FUNCTION)

static void reserve_capture(void) {
  if (!recorder_is_ours()) return;
  GUARDED(guard) {
    registry_lock();
    capture_reserve();
    registry_unlock();
  }
}

HOOK int setuid(uid_t user) {
  reserve_capture();
  return NEXT(setuid)(user);
}

HOOK int setresuid(uid_t real, uid_t effective, uid_t saved) {
  reserve_capture();
  return NEXT(setresuid)(real, effective, saved);
}

/* Returns whether this call made the change. */
static bool restrict_ourselves(void) {
  if (sys_is_restricted()) return false;
  GUARDED(guard) {
    notes_warn(
        "seccomp",
        "The program installed a seccomp filter. From then on, resident memory was measured only "
        "on request, and the capture could not grow.");
  }
  if (!recorder_is_ours()) return false;
  reserve_capture();
  exit_report_give_up();
  sys_restrict(true);
  return true;
}

static long settle(bool changed, long result) {
  if (changed && result < 0) sys_restrict(false);
  return result;
}

/* Both are variadic to their callers. Fixed parameters let `syscall` leave by a jump, which a
 * clone that shares the stack needs. */
HOOK int hook_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
HOOK long hook_syscall(long number, long a, long b, long c, long d, long e,
                       long f) __asm__("syscall");

/* Libraries probe for seccomp with a NULL filter. */
static bool prctl_restricts(long option, long mode, long filter) {
  return (int)option == PR_SET_SECCOMP && ((int)mode == SECCOMP_MODE_STRICT || filter);
}

int hook_prctl(int option, long a, long b, long c, long d) {
  bool changed = prctl_restricts(option, a, b) && restrict_ourselves();
  return (int)settle(changed, NEXT(prctl)(option, a, b, c, d));
}

long hook_syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (fork_is_syscall(number, a, b)) return fork_returned(NEXT(syscall)(number, a, b, c, d, e, f));
  bool restricts = number == SYS_prctl
                       ? prctl_restricts(a, b, c)
                       : number == SYS_seccomp && ((int)a == SECCOMP_SET_MODE_STRICT
                                                       ? !(int)b
                                                       : (int)a == SECCOMP_SET_MODE_FILTER && c);
  if (LIKELY(!restricts)) return NEXT(syscall)(number, a, b, c, d, e, f);
  bool changed = restrict_ourselves();
  return settle(changed, NEXT(syscall)(number, a, b, c, d, e, f));
}
