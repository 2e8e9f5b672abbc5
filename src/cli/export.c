#include "cli/export.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/load.h"
#include "cli/output.h"
#include "cli/symbolise.h"

enum format { PPROF, FOLDED, TRACE, PROMETHEUS, FORMAT_COUNT };
static const char *const format_names[FORMAT_COUNT] = {"pprof", "folded", "trace", "prometheus"};
static const char *const value_names[SAMPLE_VALUE_COUNT] = {"at-peak", "live", "blocks",
                                                            "allocated", "allocs"};

struct request {
  int format, value;  /* -1 if not given */
  int64_t pid, rank;  /* -1 for any */
  const char *space;  /* or NULL */
  const char *output; /* or NULL */
  const char *run;
};

static struct request read_request(struct arena *arena, int argc, char **argv) {
  static const struct option options[] = {
      {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
      {"space", required_argument, NULL, 's'},  {"pid", required_argument, NULL, 'p'},
      {"rank", required_argument, NULL, 'r'},   {"value", required_argument, NULL, 'v'},
      {"help", no_argument, NULL, 'h'},         {0}};
  struct request request = {.format = -1, .value = -1, .pid = -1, .rank = -1};
  for (int option; (option = getopt_long(argc, argv, ":f:o:h", options, NULL)) != -1;) {
    switch (option) {
      case 'f':
        request.format = cli_choice(arena, "--format", optarg, format_names, FORMAT_COUNT);
        break;
      case 'v':
        request.value = cli_choice(arena, "--value", optarg, value_names, SAMPLE_VALUE_COUNT);
        break;
      case 'o':
        request.output = optarg;
        break;
      case 's':
        request.space = optarg;
        break;
      case 'p':
        request.pid = cli_whole_number("--pid", optarg);
        break;
      case 'r':
        request.rank = cli_whole_number("--rank", optarg);
        break;
      default:
        cli_other_option(&export_command, option, argv);
    }
  }
  if (argc - optind != 1) cli_fail("export takes one run; see memspy export --help");
  request.run = argv[optind];
  if (request.format < 0) cli_fail("export needs --format pprof, folded, trace or prometheus");
  if (request.value >= 0 && request.format != PPROF && request.format != FOLDED)
    cli_fail("--value is for pprof and folded");
  bool to_stdout = !request.output || !strcmp(request.output, "-");
  if (request.format == PPROF && to_stdout && isatty(STDOUT_FILENO))
    cli_fail("a pprof profile is binary; name a file with -o");
  return request;
}

_Noreturn static void fail_for_space(struct arena *arena, const struct request *request,
                                     const struct report_process *process) {
  struct buffer names = {.arena = arena};
  for (size_t i = 0; i < process->space_count; i++)
    buffer_printf(&names, "%s%s", i ? ", " : "", process->spaces[i].name);
  cli_fail("%s has no space called %s; %s has %s", request->run, request->space,
           export_process_label(arena, process), names.length ? names.text : "none");
}

/* Shell helpers are left out, unless they were asked for or nothing else is left. */
static struct report select_processes(struct arena *arena, const struct request *request,
                                      const struct report *loaded) {
  struct report all = {0}, major = {0};
  const struct report_process *without_space = NULL;
  for (size_t i = 0; i < loaded->process_count; i++) {
    const struct report_process *process = &loaded->processes[i];
    if (request->pid >= 0 && process->pid != request->pid) continue;
    if (request->rank >= 0 && process->rank != request->rank) continue;
    bool minor = report_is_minor(process);
    if (request->space && !report_find_space(process, request->space)) {
      if (!without_space || !minor) without_space = process;
      continue;
    }
    *ARENA_APPEND(arena, all.processes, all.process_count) = *process;
    if (!minor) *ARENA_APPEND(arena, major.processes, major.process_count) = *process;
  }
  if (all.process_count) return major.process_count ? major : all;
  if (without_space) fail_for_space(arena, request, without_space);
  cli_fail("%s has no process with that %s; memspy report lists them", request->run,
           request->rank < 0  ? "pid"
           : request->pid < 0 ? "rank"
                              : "pid and rank");
}

static struct profile largest_profile(struct arena *arena, const struct report *report,
                                      const char *space) {
  struct report_process *largest = report->processes;
  for (size_t i = 1; i < report->process_count; i++)
    if (report_find_space(&report->processes[i], space)->peak_bytes >
        report_find_space(largest, space)->peak_bytes)
      largest = &report->processes[i];
  if (report->process_count > 1)
    cli_say("exporting %s, whose %s peak is the highest of %zu; --rank or --pid picks another",
            export_process_label(arena, largest), space, report->process_count);
  symbolise_process(arena, largest);
  return export_profile(arena, largest, report_find_space(largest, space));
}

static int export(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(arena, argc, argv);
  bool is_profile = request.format == PPROF || request.format == FOLDED;
  if (is_profile && !request.space) request.space = "heap";
  struct report loaded = {0};
  size_t failures = load_run(arena, request.run, &loaded);
  struct report report = select_processes(arena, &request, &loaded);

  struct buffer out = {.arena = arena};
  buffer_puts(&out, "");
  if (is_profile) {
    struct profile profile = largest_profile(arena, &report, request.space);
    (request.format == PPROF ? export_pprof : export_folded)(
        &out, &profile, request.value < 0 ? SAMPLE_AT_PEAK : request.value);
  } else {
    (request.format == TRACE ? export_trace : export_prometheus)(&out, &report, request.space);
  }
  output_write(request.output, out.text, out.length);
  return failures ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command export_command = {
    "export", "write a run for pprof, a flame graph tool, Perfetto or Prometheus",
    "Usage: memspy export --format FORMAT [-o FILE] [OPTIONS] RUN\n"
    "\n"
    "RUN is a folder of captures, one capture or a JSON report.\n"
    "\n"
    "  -f, --format FORMAT  pprof, folded, trace or prometheus\n"
    "  -o, --output FILE    replace FILE, whole or not at all (default: stdout)\n"
    "      --space NAME     only this space (default for pprof and folded: heap)\n"
    "      --rank N         only this rank\n"
    "      --pid PID        only this process\n"
    "      --value VALUE    what folded counts and pprof shows first: at-peak (the default),\n"
    "                       live, blocks, allocated or allocs\n"
    "\n"
    "pprof and folded hold one space of one process, by default the one with the highest peak.\n"
    "\n"
    "Examples:\n"
    "  memspy export --format pprof -o heap.pb.gz out && go tool pprof -top heap.pb.gz\n"
    "  memspy export --format folded --rank 1 out | flamegraph.pl --countname bytes > peak.svg\n"
    "  memspy export --format trace -o trace.json out\n"
    "  memspy export --format prometheus -o /var/lib/prometheus/node-exporter/memspy.prom out\n",
    export};
