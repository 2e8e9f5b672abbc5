/* Each trial has a keeper, a forked process that adopts the command's orphans. Whatever becomes the
 * keeper's child was therefore started by this trial, and its pid cannot be reused before the
 * keeper has collected it. Nothing else is ever signalled. */
#include "cli/fit/trial/trial.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"
#include "cli/common/cli.h"
#include "cli/common/filter.h"
#include "cli/common/proc.h"
#include "cli/common/scratch.h"
#include "cli/fit/trial/progress.h"
#include "cli/fit/trial/room.h"

static const struct timespec poll_interval = {.tv_nsec = 5000000};
/* The host's memory is looked at in each interval, and the captures in one of this many. */
enum { INTERVALS_IN_LOOK = 4 };

static char *with_size(struct arena *arena, const char *word, int64_t size) {
  struct buffer text = {.arena = arena};
  for (const char *mark; (mark = strstr(word, "{}")); word = mark + 2)
    buffer_printf(&text, "%.*s%lld", (int)(mark - word), word, (long long)size);
  buffer_puts(&text, word);
  return text.text;
}

static void kill_children(void) {
  DIR *listing = opendir("/proc");
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    struct proc_stat stat;
    if (pid > 0 && proc_read_stat(pid, &stat) && stat.parent_pid == getpid()) kill(pid, SIGKILL);
  }
  if (listing) closedir(listing);
}

/* Parents go first, so that no launcher restarts a worker and no script goes on to its next line.
 * SIGTERM would have many trainers save a checkpoint, over one that the user cares about. */
static void end_all(void) {
  for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
    if (ended) continue;
    kill_children();
    nanosleep(&poll_interval, NULL);
  }
}

static void prctl_if_spared(int option, long value) {
  if (filter_spares(SYS_prctl, option, value)) prctl(option, value);
}

static pid_t start(char **arguments, const struct trial *trial, const sigset_t *mask) {
  pid_t pid = fork();
  if (pid) return pid;
  prctl_if_spared(PR_SET_PDEATHSIG, SIGKILL);
  if (trial->is_guarded) proc_volunteer_for_the_kill();
  sigprocmask(SIG_SETMASK, mask, NULL);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  char path[PATH_MAX];
  if (realpath("/proc/self/exe", path)) execv(path, arguments);
  cli_say("cannot start memspy run: %s", strerror(errno));
  _exit(EXIT_TROUBLE);
}

/* Returns whether the trial is to be stopped, and if so puts the reason into `result`. One more
 * look passes after it has shown enough, in which a short command can end by itself. */
static bool must_stop(const struct trial *trial, struct progress *progress, struct room *room,
                      bool looks, struct trial_result *result) {
  pid_t finisher = looks ? progress->finisher : 0;
  if (looks) progress_look(progress);
  bool is_over = trial->rss_cap_bytes && progress->peak_rss_bytes > trial->rss_cap_bytes;
  if (is_over || (trial->is_guarded && room_is_used_up(room))) {
    result->end = is_over ? TRIAL_OVER_CAP : TRIAL_OUT_OF_ROOM;
    result->pid = progress->largest;
    result->peak_rss_bytes = progress->peak_rss_bytes;
  } else if (finisher) {
    struct proc_totals totals;
    result->end = TRIAL_ENDED;
    result->pid = finisher;
    if (proc_read_totals(finisher, &totals)) result->peak_rss_bytes = totals.peak_rss_bytes;
  }
  return result->end != TRIAL_EXITED;
}

static void keep(struct arena *arena, char **arguments, const struct trial *trial,
                 const sigset_t *stops, const sigset_t *mask, struct trial_result *result) {
  prctl_if_spared(PR_SET_CHILD_SUBREAPER, 1);
  prctl_if_spared(PR_SET_PDEATHSIG, SIGTERM);
  static struct room room;
  room_open(&room);
  result->start_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  struct progress progress = {arena, result->captures, result->start_unix_ns,
                              trial->dry_options ? INT64_MAX : trial->steps, trial->waits_for_rss};
  pid_t runner = start(arguments, trial, mask);
  for (unsigned count = 1; runner > 0 && sigtimedwait(stops, NULL, &poll_interval) < 0; count++) {
    if (waitpid(runner, &result->wait_status, WNOHANG) == runner) runner = 0;
    if (runner && must_stop(trial, &progress, &room, count % INTERVALS_IN_LOOK == 0, result)) break;
  }
  /* A dry run has a scratch copy to remove, and whatever its job saves goes there. */
  if (runner > 0) kill(runner, trial->dry_options ? SIGTERM : SIGKILL);
  if (runner > 0 && trial->dry_options) waitpid(runner, NULL, 0);
  end_all();
}

/* A signal that would end this program first goes to the keeper, and is raised again after it. */
static void run_keeper(struct arena *arena, char **arguments, const struct trial *trial,
                       struct trial_result *result) {
  static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  sigset_t stops, awaited, mask;
  sigemptyset(&stops);
  for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
    struct sigaction action;
    sigaction(stop_signals[i], NULL, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&stops, stop_signals[i]);
  }
  awaited = stops;
  sigaddset(&awaited, SIGCHLD);
  (void)signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &mask);
  pid_t keeper = fork();
  if (keeper < 0) cli_fail("cannot start a process: %s", strerror(errno));
  if (!keeper) {
    keep(arena, arguments, trial, &stops, &mask, result);
    _exit(EXIT_SUCCESS);
  }
  int stop = 0;
  while (waitpid(keeper, NULL, WNOHANG) == 0) {
    int number = sigwaitinfo(&awaited, NULL);
    if (number > 0 && number != SIGCHLD) kill(keeper, stop = number);
  }
  if (stop) {
    scratch_remove();
    (void)raise(stop);
  }
  sigprocmask(SIG_SETMASK, &mask, NULL);
}

struct trial_result trial_run(struct arena *arena, struct trial *trial, int64_t size) {
  if (!trial->folder) trial->folder = scratch_folder();
  char *captures = arena_printf(arena, "%s/%lld", trial->folder, (long long)size);
  char *const opening[] = {"memspy", trial->dry_options ? "dry-run" : "run", "--quiet", "-o",
                           captures};
  char **arguments = NULL;
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(opening); i++)
    *ARENA_APPEND(arena, arguments, count) = opening[i];
  for (size_t i = 0; i < trial->dry_option_count; i++)
    *ARENA_APPEND(arena, arguments, count) = trial->dry_options[i];
  *ARENA_APPEND(arena, arguments, count) = "--";
  struct buffer shown = {.arena = arena};
  for (char **word = trial->command; *word; word++) {
    char *filled = with_size(arena, *word, size);
    *ARENA_APPEND(arena, arguments, count) = filled;
    buffer_printf(&shown, "%s%s", shown.length ? " " : "", filled);
  }
  *ARENA_APPEND(arena, arguments, count) = NULL;
  cli_say("trying %s", shown.text);

  /* The keeper fills it in. */
  struct trial_result *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) cli_fail("cannot start a process: %s", strerror(errno));
  *shared = (struct trial_result){captures, shown.text};
  run_keeper(arena, arguments, trial, shared);
  struct trial_result result = *shared;
  munmap(shared, sizeof *shared);
  return result;
}

const char *trial_fault(struct arena *arena, const struct trial_result *result) {
  int status = result->wait_status;
  if (result->end == TRIAL_OVER_CAP) return "was stopped at the limit";
  if (result->end == TRIAL_OUT_OF_ROOM)
    return "was stopped, since this machine ran short of memory";
  if (WIFSIGNALED(status)) return arena_printf(arena, "was killed by signal %d", WTERMSIG(status));
  return status ? arena_printf(arena, "failed with exit status %d", WEXITSTATUS(status)) : NULL;
}
