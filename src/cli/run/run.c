#include <errno.h>
#include <signal.h>

#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/scratch.h"
#include "cli/show/show.h"
#include "cli/watch/watch.h"
#include "features/job/analyse.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* A program that could not be watched still has what was seen from outside. */
static void show_job_alone(struct arena *arena, struct report_job *job) {
  job_judge(arena, job, &(struct report){0});
  job_advise(arena, job, NULL);
  if (job->peak_pss_bytes >= 0 || job->advice_count)
    show_on_stderr(arena, &(struct report){.job = job}, false);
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

  struct watch watch = {command, watch_folder(arena, folder)};
  watch_prepare(arena, &watch);
  if (watch.obstacle) cli_say("cannot watch this program: %s. It runs unwatched.", watch.obstacle);
  int error = watch_run(arena, &watch);
  if (error) return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
  if (!quiet || watch.job->members->ending->signal == SIGTERM) watch_load(arena, &watch);
  scratch_remove();
  watch_say_how_it_ended(&watch);
  if (quiet) child_end_alike(watch.child.wait_status);
  if (watch.report.process_count) {
    show_on_stderr(arena, &watch.report, full);
  } else if (!watch.obstacle) {
    cli_say("%s left no capture in %s, so there is no report", *command, watch.folder);
  }
  if (!watch.report.process_count) show_job_alone(arena, watch.job);
  child_end_alike(watch.child.wait_status);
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
