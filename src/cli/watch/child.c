#include "cli/watch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"
#include "cli/common/filter.h"

/* Job control signals keep their default action, so that the two processes stop together. */
static sigset_t signals_to_take(void) {
  static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
  sigset_t set;
  sigfillset(&set);
  for (size_t i = 0; i < COUNT_OF(left_alone); i++) sigdelset(&set, left_alone[i]);
  return set;
}

/* The child shares our process group, unless it has left it, so what the terminal sends has
 * reached it already. A hangup goes to the session's leader alone. */
static bool should_pass_on(const siginfo_t *info, pid_t child) {
  if (info->si_code == SI_KERNEL)
    return getpgid(child) != getpgrp() || (info->si_signo == SIGHUP && getsid(0) == getpid());
  return info->si_signo != SIGCHLD && info->si_pid != child;
}

static bool has_terminal(void) {
  int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK);
  bool in_front = tcgetpgrp(fd) == getpgrp();
  close(fd);
  return in_front;
}

/* Closes our copies of the child's descriptors, so that a pipe's reader sees its end when the child
 * closes it. */
static void give_up_descriptors(int kept_fd) {
  int nothing = open("/dev/null", O_RDWR);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDOUT_FILENO);
  for (int fd = STDERR_FILENO + 1; fd < kept_fd; fd++) close(fd);
  closefrom(GREATER(kept_fd, STDERR_FILENO) + 1);
}

static void await(struct child *child, const sigset_t *taken) {
  for (;;) {
    siginfo_t info;
    struct rusage usage = {0};
    if (wait4(child->pid, &child->wait_status, WNOHANG | WUNTRACED, &usage) == 0) {
      if (sigwaitinfo(taken, &info) > 0 && should_pass_on(&info, child->pid))
        kill(child->pid, info.si_signo);
    } else if (!WIFSTOPPED(child->wait_status)) {
      child->peak_rss_bytes = usage.ru_maxrss * KIB;
      return;
    } else if (has_terminal() && WSTOPSIG(child->wait_status) != SIGSTOP) {
      /* The shell gets its prompt back only if we stop too. SIGSTOP may be a debugger's, which
       * would continue the child alone. */
      (void)raise(SIGTSTP);
      kill(child->pid, SIGCONT);
    }
  }
}

/* Returns once the program has been loaded, or its error is in `error`. */
static pid_t spawn(char **argv, const sigset_t *mask, const struct sigaction *child_action,
                   void (*before_exec)(void), int *error) {
  bool may_tie = filter_spares(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  /* A pipe could tell of the exec too, but filters that forbid communication kill for one. */
  // NOLINTBEGIN(*vfork,*Vfork)
  pid_t child = vfork();
  if (child == 0) {
    sigaction(SIGCHLD, child_action, NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (may_tie) prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that we cannot pass on */
    if (before_exec) before_exec();
    execvp(argv[0], argv);
    *error = errno;
    _exit(0);
  }
  // NOLINTEND(*vfork,*Vfork)
  if (child < 0) *error = errno;
  return child;
}

int child_run(char **argv, int kept_fd, struct child_calls calls, struct child *ended) {
  /* Shared, since an emulator's vfork is a fork. */
  int *error = mmap(NULL, sizeof *error, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (error == MAP_FAILED) return errno;
  sigset_t taken = signals_to_take(), original_mask;
  struct sigaction original_child_action;
  sigprocmask(SIG_BLOCK, &taken, &original_mask);
  /* If SIGCHLD is ignored, there is no status to wait for. */
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);

  ended->pid = spawn(argv, &original_mask, &original_child_action, calls.before_exec, error);
  if (ended->pid < 0) return *error;
  give_up_descriptors(kept_fd);
  if (!*error) calls.started(ended->pid, calls.context);
  await(ended, &taken);
  return *error;
}

void child_end_alike(int wait_status) {
  if (WIFEXITED(wait_status)) exit(WEXITSTATUS(wait_status));
  int number = WTERMSIG(wait_status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* our core would replace the program's */
  (void)signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  (void)raise(number);
  exit(128 + number);
}
