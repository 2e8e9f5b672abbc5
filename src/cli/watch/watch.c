#include "cli/watch/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "base/sys.h"
#include "capture/format.h"
#include "cli/common/cli.h"
#include "cli/common/scratch.h"
#include "cli/load/load.h"
#include "cli/watch/install_paths.h"
#include "cli/watch/monitor.h"
#include "cli/watch/watchable.h"

const char *watch_folder(struct arena *arena, const char *folder) {
  if (!*folder) folder = arena_printf(arena, "%s/" CAPTURE_TEMPORARY_FOLDER, scratch_folder());
  char *absolute = arena_alloc(arena, PATH_MAX, 1);
  sys_make_folders(arena_printf(arena, "%s/", folder));
  if (!realpath(folder, absolute) ||
      access(arena_printf(arena, "%s/.", absolute), W_OK | X_OK) != 0)
    cli_fail("cannot write captures to %s: %s", folder, strerror(errno));
  return absolute;
}

/* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
static bool needs_link(const char *path) { return path && strpbrk(path, " :"); }

/* A link to `path` under `folder`, named after the whole path; NULL if none can be made. */
static const char *make_link(struct arena *arena, const char *folder, const char *path) {
  struct buffer link = {.arena = arena};
  buffer_puts(&link, folder);
  for (const char *at = path; *at; at++)
    buffer_printf(&link, strchr(" :%", *at) ? "%%%02X" : "%c", *at);
  if (*link.text != '/' || needs_link(link.text)) return NULL;
  sys_make_folders(link.text);
  char target[PATH_MAX] = "";
  bool leads_there =
      symlink(path, link.text) == 0 ||
      (readlink(link.text, target, sizeof target - 1) > 0 && strcmp(target, path) == 0);
  return leads_there ? link.text : NULL;
}

/* A link in the user's cache still works for a job that outlives this run. */
static const char *without_separators(struct arena *arena, const char *path) {
  if (!needs_link(path)) return path;
  const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (!cache || !*cache) cache = home && *home ? arena_printf(arena, "%s/.cache", home) : NULL;
  const char *link =
      cache ? make_link(arena, arena_printf(arena, "%s/memspy/links", cache), path) : NULL;
  if (!link) link = make_link(arena, scratch_folder(), path);
  return link ? link : path;
}

const char *watch_prepend(struct arena *arena, const char *variable, const char *path) {
  path = without_separators(arena, path);
  const char *others = getenv(variable);
  setenv(variable, others && *others ? arena_printf(arena, "%s:%s", path, others) : path, 1);
  return path;
}

void watch_prepare(struct arena *arena, struct watch *watch) {
  const char *library = home_find(arena, "libmemspy.so");
  if (!library) cli_fail("cannot find libmemspy.so beside this program or in its lib folder");
  watch->obstacle = watchable_obstacle(arena, *watch->command, library);
  watch_prepend(arena, "LD_PRELOAD", library);
  /* For NVTX ranges in constructors that run before the library's own. */
  setenv("NVTX_INJECTION64_PATH", library, 0);
  setenv("MEMSPY_CAPTURE", watch->folder, 1);
  const struct options *variables = cli_variables();
  if (!variables->report_off && !*variables->report) setenv("MEMSPY_REPORT", "fallback", 1);
  /* The library fills this in. Go reads its environment from the stack, which cannot grow. */
  setenv("MEMSPY_ORIGIN", "", 1);
}

/* The program may have moved the folder, which `fd` follows. Processes that started after that made
 * it anew in its first place. */
static void load_folder(struct arena *arena, const char *folder, int fd, struct report *report) {
  char now[PATH_MAX];
  bool moved = fd > STDERR_FILENO && realpath(arena_printf(arena, "/proc/self/fd/%d", fd), now) &&
               strcmp(now, folder) != 0;
  if (moved) {
    cli_say("%s was moved to %s", folder, now);
    load_captures(arena, now, report);
  }
  if (!moved || access(folder, F_OK) == 0) load_captures(arena, folder, report);
}

/* The folder may hold earlier runs, and other runs at this moment. */
static void keep_run(struct report *report, pid_t child, int64_t start_unix_ns) {
  size_t kept = 0;
  bool found = false; /* if the child could not be watched, its descendants each began a run */
  for (size_t i = 0; i < report->process_count; i++)
    found |=
        report->processes[i].pid == child && report->processes[i].start_unix_ns >= start_unix_ns;
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].origin_unix_ns >= start_unix_ns &&
        (!found || report->processes[i].origin_pid == child))
      report->processes[kept++] = report->processes[i];
  report->process_count = kept;
}

static void started(pid_t pid, void *context) {
  const struct watch *watch = context;
  monitor_start(pid);
  if (watch->started) watch->started(watch);
}

int watch_run(struct arena *arena, struct watch *watch) {
  watch->folder_fd = open(watch->folder, O_PATH | O_CLOEXEC);
  watch->start_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  monitor_prepare(watch->folder, watch->start_unix_ns);
  int error = child_run(watch->command, watch->folder_fd,
                        (struct child_calls){watch->before_exec, started, watch}, &watch->child);
  if (error) {
    cli_say("cannot run %s: %s", secrets_mask(arena, *watch->command, SECRETS_IN_COMMAND),
            strerror(error));
  } else {
    watch->job = monitor_finish(arena, &watch->child);
  }
  return error;
}

void watch_load(struct arena *arena, struct watch *watch) {
  load_folder(arena, watch->folder, watch->folder_fd, &watch->report);
  keep_run(&watch->report, watch->child.pid, watch->start_unix_ns);
}

static bool has_shut_down(const struct report *report, pid_t pid) {
  for (const struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++)
    if (at->pid == pid && at->ending && at->ending->shut_down) return true;
  return false;
}

void watch_say_how_it_ended(const struct watch *watch) {
  int status = watch->child.wait_status;
  if (!WIFSIGNALED(status) || has_shut_down(&watch->report, watch->child.pid)) return;
  int number = WTERMSIG(status);
  const char *name = sigabbrev_np(number), *cause = "";
  const struct report_ending *ending = watch->job->members->ending;
  if (ending->oom_killed) {
    cause = ", for lack of memory";
  } else if (number == SIGKILL) {
    cause = ending->cause_unknown ? ", which is what the kernel sends when memory runs out"
                                  : ", but not by the kernel for lack of memory";
  }
  cli_say("%s was killed by signal %d (SIG%s)%s", *watch->command, number, name ? name : "RT",
          cause);
}
