/* Each trial has a keeper, a forked process that adopts the command's orphans. Whatever becomes the
 * keeper's child was therefore started by this trial, and its pid cannot be reused before the
 * keeper has collected it. Nothing else is ever signalled. */
#include "cli/fit/trial.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/format.h"
#include "cli/common/cli.h"
#include "cli/common/filter.h"
#include "cli/common/proc.h"
#include "cli/common/scratch.h"
#include "features/fit/format.h"

static const struct timespec poll_interval = {.tv_nsec = 20000000};

/* What the keeper tells its parent, in shared memory. */
struct outcome {
  struct trial_result result;
  int wait_status;
};

static char *with_size(struct arena *arena, const char *word, int64_t size) {
  struct buffer text = {.arena = arena};
  for (const char *mark; (mark = strstr(word, "{}")); word = mark + 2)
    buffer_printf(&text, "%.*s%lld", (int)(mark - word), word, (long long)size);
  buffer_puts(&text, word);
  return text.text;
}

/* The capture is mapped, and may still be written. */
static const struct capture_seen_enough *find_seen_enough(const char *capture, size_t bytes) {
  for (size_t at = sizeof(struct capture_header);
       at + sizeof(struct capture_seen_enough) <= bytes;) {
    const struct capture_record *record = (const void *)(capture + at);
    if (record->type == RECORD_SEEN_ENOUGH) return (const void *)record;
    if (!record->bytes || record->bytes % sizeof *record) break;
    at += record->bytes;
  }
  return NULL;
}

/* A loader's worker has steps too, and runs ahead. It is a fork or a child of Python's
 * multiprocessing, as a trainer may be, but it never trains. */
static bool has_finished(int fd, const struct capture_header *header) {
  struct stat status;
  if (fstat(fd, &status) != 0) return false;
  size_t bytes = LESSER(header->used_bytes, (uint64_t)status.st_size);
  char *capture = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
  if (capture == MAP_FAILED) return false;
  const struct capture_seen_enough *record = find_seen_enough(capture, bytes);
  static const char child[] = "from multiprocessing.";
  bool may_load =
      header->forked || memmem(header->command, sizeof header->command, child, strlen(child));
  bool has = record && (record->has_trained || !may_load);
  munmap(capture, bytes);
  return has;
}

/* A process that has shown enough in `steps` steps or more, or 0. The folder may hold earlier runs.
 */
static pid_t find_finisher(const char *folder, int64_t steps, int64_t start_unix_ns) {
  DIR *listing = opendir(folder);
  pid_t pid = 0;
  for (const struct dirent *entry; listing && !pid && (entry = readdir(listing));) {
    int fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_NONBLOCK);
    struct capture_header header;
    if (fd < 0) continue;
    if (read(fd, &header, sizeof header) == sizeof header &&
        memcmp(header.magic, CAPTURE_MAGIC, sizeof header.magic) == 0 &&
        header.start_unix_ns >= start_unix_ns && header.steps >= (uint64_t)steps &&
        has_finished(fd, &header))
      pid = header.pid;
    close(fd);
  }
  if (listing) closedir(listing);
  return pid;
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

static pid_t start(char **arguments, const sigset_t *mask) {
  pid_t pid = fork();
  if (pid) return pid;
  prctl_if_spared(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, mask, NULL);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  char path[PATH_MAX];
  if (realpath("/proc/self/exe", path)) execv(path, arguments);
  cli_say("cannot start memspy run: %s", strerror(errno));
  _exit(EXIT_TROUBLE);
}

static void keep(char **arguments, const struct trial *trial, const sigset_t *stops,
                 const sigset_t *mask, struct outcome *outcome) {
  prctl_if_spared(PR_SET_CHILD_SUBREAPER, 1);
  prctl_if_spared(PR_SET_PDEATHSIG, SIGTERM);
  struct trial_result *result = &outcome->result;
  result->start_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  pid_t runner = start(arguments, mask), finisher = 0;
  /* One more interval passes, in which a short command can end by itself. */
  while (runner > 0 && sigtimedwait(stops, NULL, &poll_interval) < 0) {
    if (waitpid(runner, &outcome->wait_status, WNOHANG) == runner) runner = 0;
    if (runner && finisher) {
      struct proc_totals totals;
      result->was_ended = true;
      result->pid = finisher;
      if (proc_read_totals(finisher, &totals)) result->peak_rss_bytes = totals.peak_rss_bytes;
      break;
    }
    if (!trial->dry_options)
      finisher = find_finisher(result->captures, trial->steps, result->start_unix_ns);
  }
  /* A dry run has a scratch copy to remove, and whatever its job saves goes there. */
  if (runner > 0) kill(runner, trial->dry_options ? SIGTERM : SIGKILL);
  if (runner > 0 && trial->dry_options) waitpid(runner, NULL, 0);
  end_all();
}

/* A signal that would end this program first goes to the keeper, and is raised again after it. */
static void run_keeper(char **arguments, const struct trial *trial, struct outcome *outcome) {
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
    keep(arguments, trial, &stops, &mask, outcome);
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

  struct outcome *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) cli_fail("cannot start a process: %s", strerror(errno));
  shared->result.captures = captures;
  run_keeper(arguments, trial, shared);
  struct outcome outcome = *shared;
  munmap(shared, sizeof *shared);
  int status = outcome.wait_status;
  if (WIFSIGNALED(status)) cli_fail("%s was killed by signal %d", shown.text, WTERMSIG(status));
  outcome.result.exit_status = WEXITSTATUS(status);
  if (status && !trial->dry_options)
    cli_fail("%s failed with exit status %d", shown.text, WEXITSTATUS(status));
  return outcome.result;
}
