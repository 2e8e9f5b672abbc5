/* A server that catches SIGTERM often ends by raising it again, so that its parent sees the signal.
 * Such a program has finished its work, as if it had called exit. These hooks note both steps: that
 * it catches the signal, and that it later sends it to itself with the default action.
 *
 * A handler that raises it on the spot, as crash reporters do, cuts the work short. The signal is
 * blocked while a handler runs, which tells the two apart. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/sys.h"
#include "common/next.h"
#include "process/exit_report.h"
#include "record/recorder.h"

#define EACH_FUNCTION(X) X(sigaction) X(signal) X(sigwait) X(raise) X(kill) X(pthread_kill)

NEXT_FUNCTIONS(EACH_FUNCTION)

static bool catches_sigterm;

/* Under SA_NODEFER nothing would show that the handler is running, so it does not count. */
static void note_handler(int number, sighandler_t handler, int flags) {
  if (number == SIGTERM && handler != SIG_DFL && handler != SIG_IGN)
    STORE(catches_sigterm, !(flags & SA_NODEFER));
}

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  if (action) note_handler(number, action->sa_handler, action->sa_flags);
  return NEXT(sigaction)(number, action, before);
}

HOOK sighandler_t signal(int number, sighandler_t handler) {
  note_handler(number, handler, 0);
  return NEXT(signal)(number, handler);
}

HOOK int sigwait(const sigset_t *set, int *number) {
  int error = NEXT(sigwait)(set, number);
  if (!error && *number == SIGTERM) STORE(catches_sigterm, true);
  return error;
}

static bool may_shut_down(int number) {
  return number == SIGTERM && LOAD(catches_sigterm) && !sys_is_restricted();
}

/* The kernel drops a signal that the first process of a container sends to itself. */
static void end_if_fatal(void) {
  int saved_errno = errno;
  struct sigaction action;
  sigset_t blocked;
  if (getpid() != 1 && recorder_is_ours() && NEXT(sigaction)(SIGTERM, NULL, &action) == 0 &&
      action.sa_handler == SIG_DFL && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
      !sigismember(&blocked, SIGTERM))
    exit_report_before_signal(SIGTERM);
  errno = saved_errno;
}

HOOK int raise(int number) {
  if (may_shut_down(number)) end_if_fatal();
  return NEXT(raise)(number);
}

HOOK int kill(pid_t pid, int number) {
  if (may_shut_down(number) && (pid == 0 || pid == getpid())) end_if_fatal();
  return NEXT(kill)(pid, number);
}

/* exports.map gives this hook a version, since libc's older pthread_kill has other results. */
HOOK int pthread_kill(pthread_t thread, int number) {
  if (may_shut_down(number) && pthread_equal(thread, pthread_self())) end_if_fatal();
  return NEXT(pthread_kill)(thread, number);
}
