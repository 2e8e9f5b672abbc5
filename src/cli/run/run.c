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
#include "cli/common/command.h"
#include "cli/common/scratch.h"
#include "cli/load/load.h"
#include "cli/run/child.h"
#include "cli/run/install_paths.h"
#include "cli/run/monitor.h"
#include "cli/run/watchable.h"
#include "cli/show/show.h"
#include "features/job/analyse.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static const char *prepare_folder(struct arena *arena, const char *folder) {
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

static void set_environment(struct arena *arena, const char *library, const char *folder) {
  const char *path = without_separators(arena, library), *others = getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", others && *others ? arena_printf(arena, "%s:%s", path, others) : path, 1);
  /* For NVTX ranges in constructors that run before the library's own. */
  setenv("NVTX_INJECTION64_PATH", library, 0);
  setenv("MEMSPY_CAPTURE", folder, 1);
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

/* A program that could not be watched still has what was seen from outside. */
static void show_job_alone(struct arena *arena, struct report_job *job) {
  job_judge(arena, job, &(struct report){0});
  job_advise(arena, job, NULL);
  if (job->peak_pss_bytes >= 0 || job->advice_count)
    show_on_stderr(arena, &(struct report){.job = job}, false);
}

static bool has_shut_down(const struct report *report, pid_t pid) {
  for (const struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++)
    if (at->pid == pid && at->ending && at->ending->shut_down) return true;
  return false;
}

static void say_how_it_ended(const char *command, int status, const struct report_job *job) {
  if (!WIFSIGNALED(status)) return;
  int number = WTERMSIG(status);
  const char *name = sigabbrev_np(number), *cause = "";
  const struct report_ending *ending = job->members->ending;
  if (ending->oom_killed) {
    cause = ", for lack of memory";
  } else if (number == SIGKILL) {
    cause = ending->cause_unknown ? ", which is what the kernel sends when memory runs out"
                                  : ", but not by the kernel for lack of memory";
  }
  cli_say("%s was killed by signal %d (SIG%s)%s", command, number, name ? name : "RT", cause);
}

static const struct command_option options[] = {
    {"output", 'o', "DIR", "keep the captures in DIR, for the other commands", .is_short = true},
    {"full", 'f', NULL, "every section of the report, not just its first screen"},
    {"quiet", 'q', NULL, "print no report", .is_short = true},
    {0},
};

static int run(struct arena *arena, int argc, char **argv) {
  const struct options *variables = cli_variables();
  const char *folder = variables->capture;
  bool full = false, quiet = false;
  for (int option; (option = command_next_option(&run_command, argc, argv)) != -1;) {
    if (option == 'o') {
      folder = optarg;
    } else if (option == 'f') {
      full = true;
    } else if (option == 'q') {
      quiet = true;
    }
  }
  char **command = argv + optind;
  if (!*command) cli_fail("run needs a command; see memspy run --help");
  const char *library = home_find(arena, "libmemspy.so");
  if (!library) cli_fail("cannot find libmemspy.so beside this program or in its lib folder");

  folder = *folder ? prepare_folder(arena, folder) : NULL;
  if (!folder)
    folder = prepare_folder(arena,
                            arena_printf(arena, "%s/" CAPTURE_TEMPORARY_FOLDER, scratch_folder()));
  const char *obstacle = watchable_obstacle(arena, *command, library);
  if (obstacle) cli_say("cannot watch this program: %s. It runs unwatched.", obstacle);
  set_environment(arena, library, folder);

  int folder_fd = open(folder, O_PATH | O_CLOEXEC);
  int64_t start_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  struct child child;
  monitor_prepare(folder, start_unix_ns);
  int error = child_run(command, folder_fd, monitor_start, &child);
  struct report_job *job = error ? NULL : monitor_finish(arena, &child);
  struct report report = {0};
  /* Only its capture tells whether a program shut down on SIGTERM or was killed by it. */
  if (!error && (!quiet || job->members->ending->signal == SIGTERM))
    load_folder(arena, folder, folder_fd, &report);
  scratch_remove();
  if (error) {
    cli_say("cannot run %s: %s", secrets_mask(arena, *command, SECRETS_IN_COMMAND),
            strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
  }
  keep_run(&report, child.pid, start_unix_ns);
  if (!has_shut_down(&report, child.pid)) say_how_it_ended(*command, child.wait_status, job);
  if (quiet) child_end_alike(child.wait_status);
  if (report.process_count) {
    show_on_stderr(arena, &report, full);
  } else if (!obstacle) {
    cli_say("%s left no capture in %s, so there is no report", *command, folder);
  }
  if (!report.process_count) show_job_alone(arena, job);
  child_end_alike(child.wait_status);
}

const struct command run_command = {
    .name = "run",
    .summary = "watch a program, and print the report however it ends",
    .run = run,
    .options = options,
    .operands = OPERANDS_LAST,
    .usage = "[OPTIONS] [--] COMMAND [ARGUMENT...]",
    .about =
        "Prints the report on stderr, even after SIGKILL, and ends as COMMAND did. Meanwhile "
        "it follows the PSS of all the processes, how each ends, and the memory cgroup.",
    .examples =
        "memspy run -- ./model\n"
        "memspy run -o out -- python train.py",
};
