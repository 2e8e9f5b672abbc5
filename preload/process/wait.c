/* A process that a signal ends can record nothing, so its parent does, as it collects the status.
 * These hooks remain cancellation points, and hold nothing while they wait. system and pclose
 * wait inside libc, where no hook sees the status. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/next.h"
#include "features/growth/record.h"
#include "features/job/record.h"

#define EACH_FUNCTION(X) X(wait) X(waitpid) X(wait3) X(wait4) X(waitid)

NEXT_FUNCTIONS(EACH_FUNCTION)

static pid_t collected(pid_t pid, const int *status) {
  if (pid > 0) growth_note_child_ended();
  if (pid > 0 && WIFSIGNALED(*status)) job_note_child_signal(pid, WTERMSIG(*status));
  return pid;
}

/* The caller need not want the status. */
#define OR_OWN(status) ((status) = (status) ? (status) : &(int){0})

HOOK pid_t wait(int *status) {
  OR_OWN(status);
  return collected(NEXT(wait)(status), status);
}

HOOK pid_t waitpid(pid_t pid, int *status, int options) {
  OR_OWN(status);
  return collected(NEXT(waitpid)(pid, status, options), status);
}

HOOK pid_t wait3(int *status, int options, struct rusage *usage) {
  OR_OWN(status);
  return collected(NEXT(wait3)(status, options, usage), status);
}

HOOK pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  OR_OWN(status);
  return collected(NEXT(wait4)(pid, status, options, usage), status);
}

HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
  int result = NEXT(waitid)(type, id, info, options);
  if (result == 0 && info && info->si_pid && !(options & WNOWAIT) &&
      (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
    job_note_child_signal(info->si_pid, info->si_status);
  return result;
}
