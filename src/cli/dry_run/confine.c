/* A seccomp filter stops the job at each system call that names a file or a peer, and a tracer
 * points that call at the scratch copy or refuses it. That takes no privilege and no namespace, so
 * it is the same in a container, on a laptop and on a cluster, whatever is mounted there. */
#include "cli/dry_run/confine.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/format.h"
#include "cli/common/cli.h"
#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/kept.h"
#include "cli/dry_run/confine/landlock.h"
#include "cli/dry_run/confine/network.h"
#include "cli/dry_run/confine/rules.h"
#include "cli/dry_run/confine/services.h"
#include "cli/dry_run/confine/space.h"
#include "cli/dry_run/confine/store.h"
#include "cli/dry_run/confine/summary.h"
#include "cli/dry_run/confine/tracer.h"

#define NOT_RUN "the job was not run, since nothing would keep it from your files: "

static pid_t tracer;
/* The child sends its id here, and gets a byte back once it is traced. */
static int line;

static bool attach(pid_t job) {
  char self[PATH_MAX];
  if (!path_read_link("/proc/self", self) || strtol(self, NULL, 10) != getpid()) {
    account_stop(NOT_RUN "/proc does not show this process");
  } else if (!tracer_attach(job)) {
    account_stop(NOT_RUN
                 "ptrace: %s. A debugger, an emulator, a container's profile or a "
                 "kernel.yama.ptrace_scope above 1 can rule it out.",
                 strerror(errno));
  }
  return !account_is_stopped();
}

/* It has a session of its own and takes no signals, so that it lives to clean up. */
static _Noreturn void be_tracer(int fd) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  (void)signal(SIGCHLD, SIG_DFL);
  setsid();
  dup2(fd, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  pid_t job;
  if (read(STDIN_FILENO, &job, sizeof job) == sizeof job && attach(job) &&
      write(STDIN_FILENO, "", 1) == 1) {
    tracer_follow(job);
    summary_write();
  }
  store_remove();
  _exit(0);
}

static const char *resolved(struct arena *arena, const char *folder) {
  char *real = arena_alloc(arena, PATH_MAX, 1);
  if (!realpath(folder, real)) cli_fail("cannot use %s: %s", folder, strerror(errno));
  return real;
}

void confine_prepare(struct arena *arena, const struct confine_options *options) {
  kept_allow(resolved(arena, options->capture_folder),
             "@(*" CAPTURE_EXTENSION "?(.new)|" CAPTURE_LOST_PATTERN ")");
  if (options->own_folder) kept_own(resolved(arena, options->own_folder));
  if (options->network) network_allow();
  services_prepare(arena, options->network);
  account_open();
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    cli_fail(NOT_RUN "socketpair: %s", strerror(errno));
  store_open();
  space_watch(store_folder());
  tracer = fork();
  if (tracer == 0) be_tracer(ends[1]);
  if (tracer < 0) {
    int error = errno;
    store_remove();
    cli_fail(NOT_RUN "fork: %s", strerror(error));
  }
  close(ends[1]);
  line = ends[0];
  landlock_prepare();
}

static _Noreturn void give_up(const char *step) {
  account_stop(NOT_RUN "%s: %s", step, strerror(errno));
  _exit(EXIT_TROUBLE);
}

/* A kernel may let a tracer watch calls, and yet ignore what it changes. These do no harm then. */
static bool is_tracer_obeyed(void) {
  char copy[PATH_MAX];
  /* The copy has no such file, but a path into the copy is led to what the job sees there. */
  bool redirects = store_locate("/proc/self/status", copy) && access(copy, F_OK) == 0;
  bool answers = bind(-1, (struct sockaddr *)copy, 0) != 0 && errno == EINVAL; /* not EBADF */
  return redirects && answers;
}

void confine_enter(void) {
  pid_t self = getpid();
  char ready;
  account_add_child();
  prctl(PR_SET_PTRACER, (long)tracer, 0L, 0L, 0L); /* Yama wants this; without Yama it fails */
  errno = EPERM;
  if (send(line, &self, sizeof self, MSG_NOSIGNAL) != sizeof self || read(line, &ready, 1) != 1)
    give_up("ptrace");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0) give_up("no_new_privs");
  if (!landlock_enforce()) give_up("Landlock");
  if (!rules_enforce()) give_up("seccomp");
  if (is_tracer_obeyed()) return;
  account_stop(NOT_RUN "this kernel does not let a tracer change a system call");
  _exit(EXIT_TROUBLE);
}

bool confine_finish(void) {
  int status = 0;
  if (!account_has_child()) close(line); /* or the tracer would wait for one */
  while (waitpid(tracer, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) {
    account_stop("the job was stopped, since the process that confined it died of signal %d",
                 WTERMSIG(status));
    store_remove();
  }
  account_say();
  return !account_is_stopped();
}
