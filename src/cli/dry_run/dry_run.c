#include <stdlib.h>

#include "base/number.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/gpu_choice.h"
#include "cli/common/output.h"
#include "cli/common/scratch.h"
#include "cli/dry_run/confine.h"
#include "cli/dry_run/emulation.h"
#include "cli/dry_run/progress.h"
#include "cli/show/show.h"
#include "device/spec/gpus.h"
#include "features/dry_run/model.h"

/* The most that a host usually has. */
enum { DEVICES_OF_A_HOST = 8 };
enum { MAX_RANKS = 1 << 20 };

struct request {
  struct device_settings settings;
  const char *folder;
  bool network, full, quiet, lists;
};

static const struct command_option options[] = {
    {"gpu", 'g', "GPU", "a name that --list shows, or a size such as 24G"},
    {"ranks", 'r', "N", "run COMMAND, without a launcher, as the first of N ranks that are alike"},
    {"devices", 'd', "N", "GPUs on the host; by default 1, or one for each of a launcher's ranks"},
    {"steps", 'n', "N", "end it after N steps; by default once it has stopped growing, mostly 3"},
    {"network", 'w', NULL, "allow downloads and remote data"},
    {"output", 'o', "DIR", "keep the captures in DIR, for the other commands", .is_short = true},
    {"full", 'f', NULL, "every section of the report, not just its first screen"},
    {"quiet", 'q', NULL, "print neither progress nor a report", .is_short = true},
    {"list", 'l', NULL, "list the GPUs"},
    {0},
};

static int read_count(const char *option, const char *text, int most) {
  int64_t count = choice_number(option, text, 1);
  if (count > most) cli_fail("%s takes at most %s, not %s", option, number_count(most).text, text);
  return (int)count;
}

static struct request read_request(int argc, char **argv) {
  struct request request = {.folder = cli_variables()->capture};
  struct device_settings *settings = &request.settings;
  for (int option; (option = command_next_option(&dry_run_command, argc, argv)) != -1;) {
    if (option == 'g') gpu_choose(optarg, settings);
    if (option == 'r') settings->ranks = read_count("--ranks", optarg, MAX_RANKS);
    if (option == 'd') settings->devices = read_count("--devices", optarg, DEVICE_MAX_COUNT);
    if (option == 'n') settings->steps = read_count("--steps", optarg, INT32_MAX);
    if (option == 'o') request.folder = optarg;
    request.network |= option == 'w';
    request.full |= option == 'f';
    request.quiet |= option == 'q';
    request.lists |= option == 'l';
  }
  if (!settings->devices)
    settings->devices = GREATER(LESSER(settings->ranks, DEVICES_OF_A_HOST), 1);
  return request;
}

static int list_gpus(struct arena *arena) {
  struct buffer out = {.arena = arena};
  const char *const format = "%-8s %-24s %10s %7s  %s\n";
  buffer_printf(&out, format, "--gpu", "Product", "capacity", "compute", "source of the capacity");
  for (const struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++)
    buffer_printf(&out, format, gpu->name, gpu->product,
                  arena_printf(arena, "%s GiB", number_fixed(gpu->capacity_mib / 1024.0, 2).text),
                  arena_printf(arena, "%d.%d", gpu->major, gpu->minor), gpu->source);
  const struct gpu *model = gpus_find(GPU_FOR_A_SIZE);
  buffer_printf(
      &out,
      "\nA capacity is what CUDA reports, which varies by up to 1%% with the driver. Compute\n"
      "capabilities are from developer.nvidia.com/cuda-gpus. A size, such as --gpu 24G, is a GPU\n"
      "of exactly that capacity, and of compute capability %d.%d.\n",
      model->major, model->minor);
  output_write(NULL, out.text, out.length);
  return EXIT_SUCCESS;
}

static int dry_run(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(argc, argv);
  if (request.lists) return list_gpus(arena);
  if (!*request.settings.gpu) cli_fail("dry-run needs --gpu; memspy dry-run --list names them");
  if (!argv[optind]) cli_fail("dry-run needs a command; see memspy dry-run --help");

  struct watch watch = {argv + optind, watch_folder(arena, request.folder), confine_enter,
                        request.quiet ? NULL : progress_start};
  const char *own_folder = watch_folder(arena, arena_printf(arena, "%s/own", scratch_folder()));
  emulation_prepare(arena, &request.settings, own_folder);
  watch_prepare(arena, &watch);
  if (watch.obstacle) cli_fail("cannot give this program the emulated GPU: %s", watch.obstacle);
  confine_prepare(arena, &(struct confine_options){watch.folder, own_folder, request.network});
  if (!request.quiet)
    cli_say("starting a dry run on an emulated %s; what the job prints is garbage",
            request.settings.gpu);
  bool has_run = watch_run(arena, &watch) == 0;
  if (has_run) progress_finish(&watch);
  if (!confine_finish() || !has_run) return EXIT_TROUBLE;
  watch_load(arena, &watch);
  scratch_remove();
  watch_say_how_it_ended(&watch);

  const struct report_dry_run *run = dry_run_of(&watch.report);
  if (!run) cli_fail("cannot tell whether it fits: %s left no capture", *watch.command);
  if (!request.quiet) show_on_stderr(arena, &watch.report, request.full);
  return dry_run_exit_status(run);
}

const struct command dry_run_command = {
    .name = "dry-run",
    .summary = "tell whether a job fits a GPU, on a machine that has none",
    .run = dry_run,
    .options = options,
    .operands = OPERANDS_LAST,
    .usage =
        "--gpu GPU [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
        "--list",
    .about =
        "Runs COMMAND for a few steps on an emulated GPU that computes nothing, and prints the "
        "report on stderr. What the job writes is thrown away. Exits with 0 if it fits, with 1 if "
        "it does not, and with 2 if the dry run cannot tell.",
    .notes =
        "The context, NCCL's buffers and cuDNN's workspaces get an allowance. Not modelled are "
        "time, values, other programs on the GPU, and whatever the job would do after those steps, "
        "such as an evaluation or a longer batch.",
    .examples =
        "memspy dry-run --gpu a100-40 -- python train.py\n"
        "memspy dry-run --gpu h100 --ranks 64 -o out -- python train.py",
};
