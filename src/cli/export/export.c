#include "cli/export/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/load/own.h"
#include "cli/load/selection.h"
#include "cli/show/ranks.h"
#include "cli/show/regrouped.h"
#include "cli/symbols/symbolise.h"

enum format { PPROF, FOLDED, TRACE, PROMETHEUS, FORMAT_COUNT };
static const char *const format_names[FORMAT_COUNT] = {"pprof", "folded", "trace", "prometheus"};
static const char *const value_names[SAMPLE_VALUE_COUNT] = {"at-peak", "live", "blocks",
                                                            "allocated", "allocs"};

struct request {
  int format, value;  /* -1 if not given */
  const char *output; /* or NULL */
  bool by_line;
  struct selection selection;
};

static const struct command_option options[] = {
    {"format", 'f', "FORMAT",
     "one of pprof for go tool pprof, folded for flame graph tools, trace for Perfetto, and "
     "prometheus for node_exporter's textfile collector",
     .is_short = true},
    {"output", 'o', "FILE", "replace FILE, whole or not at all (default: stdout)",
     .is_short = true},
    {"value", 'v', "VALUE",
     "what folded counts and pprof shows first: at-peak (the default), live, blocks, "
     "allocated or allocs"},
    {"by", 'b', "op|line", "what comes first in a stack: the op (default), or your own code"},
    OWN_OPTION,
    SELECTION_OPTIONS,
    {0},
};

static struct request read_request(int argc, char **argv) {
  struct request request = {.format = -1, .value = -1, .selection = SELECTION_OF_ALL};
  for (int option; (option = command_next_option(&export_command, argc, argv)) != -1;) {
    switch (option) {
      case 'f':
        request.format = choice_word("--format", optarg, format_names, FORMAT_COUNT);
        break;
      case 'v':
        request.value = choice_word("--value", optarg, value_names, SAMPLE_VALUE_COUNT);
        break;
      case 'o':
        request.output = optarg;
        break;
      case 'b':
        request.by_line = choice_word("--by", optarg, (const char *[]){"op", "line"}, 2);
        break;
      case 'w':
        own_add(optarg);
        break;
      default:
        selection_take_option(&request.selection, option);
    }
  }
  if (optind == argc) cli_fail("export needs a run; see memspy export --help");
  selection_take_paths(&request.selection, argc, argv);
  if (request.format < 0) cli_fail("export needs --format pprof, folded, trace or prometheus");
  if (request.value >= 0 && request.format != PPROF && request.format != FOLDED)
    cli_fail("--value is for pprof and folded");
  if ((request.by_line || own_packages()) && request.format != PPROF && request.format != FOLDED)
    cli_fail("--by line and --own are for pprof and folded");
  bool to_stdout = !request.output || !strcmp(request.output, "-");
  if (request.format == PPROF && to_stdout && isatty(STDOUT_FILENO))
    cli_fail("a pprof profile is binary; name a file with -o");
  return request;
}

/* Shell helpers are left out, unless nothing else is left. */
static struct report choose(struct arena *arena, const struct report *loaded, const char *space) {
  struct report all = {0}, major = {0};
  for (size_t i = 0; i < loaded->process_count; i++) {
    struct report_process process = choice_with_spaces(arena, &loaded->processes[i], space);
    if (space && !process.space_count) continue;
    *ARENA_APPEND(arena, all.processes, all.process_count) = process;
    if (!report_is_minor(&loaded->processes[i]))
      *ARENA_APPEND(arena, major.processes, major.process_count) = process;
  }
  if (!all.process_count) cli_fail("the run holds no process");
  return major.process_count ? major : all;
}

static struct profile largest_profile(struct arena *arena, const struct report *report,
                                      bool by_line) {
  struct report_process *process = process_leading(report);
  const struct report_space *space = process->spaces;
  size_t candidates = 0;
  int64_t highest = 0;
  for (struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++) {
    highest = GREATER(highest, report_peak_bytes(at));
    for (size_t i = 0; i < at->space_count; i++, candidates++)
      if (at->main == process->main && at->spaces[i].peak_bytes > space->peak_bytes)
        process = at, space = &at->spaces[i];
  }
  if (candidates > 1)
    cli_say("exporting %s of %s, the %s of %zu peaks; --rank, --pid or --space picks another",
            space->name, export_process_label(arena, process),
            space->peak_bytes < highest ? "main one" : "highest", candidates);
  if (by_line && !space->no_line) cli_fail("%s", by_line_none);
  symbolise_process(arena, process);
  return export_profile(arena, process, space, by_line);
}

static int export(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(argc, argv);
  bool is_profile = request.format == PPROF || request.format == FOLDED;
  if (is_profile && !request.selection.space) request.selection.space = "heap";
  struct report loaded = {0};
  size_t failures = selection_load(arena, &request.selection, &loaded);
  struct report report = choose(arena, &loaded, request.selection.space);

  struct buffer out = {.arena = arena};
  buffer_puts(&out, "");
  if (is_profile) {
    struct profile profile = largest_profile(arena, &report, request.by_line);
    (request.format == PPROF ? export_pprof : export_folded)(
        &out, &profile, request.value < 0 ? SAMPLE_AT_PEAK : request.value);
  } else {
    (request.format == TRACE ? export_trace : export_prometheus)(&out, &report);
  }
  output_write(request.output, out.text, out.length);
  return failures ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command export_command = {
    .name = "export",
    .summary = "write a run for pprof, a flame graph tool, Perfetto or Prometheus",
    .run = export,
    .options = options,
    .usage = "--format FORMAT [-o FILE] [OPTIONS] RUN...",
    .about = "RUN is a folder of captures, one capture or a JSON report.",
    .notes =
        "Formats pprof and folded hold one space of one process, by default the heap of the "
        "main one.",
    .examples =
        "memspy export --format pprof -o heap.pb.gz out && go tool pprof -top heap.pb.gz\n"
        "memspy export --format folded --rank 1 out | flamegraph.pl --countname bytes > peak.svg\n"
        "memspy export --format trace -o trace.json out\n"
        "memspy export --format prometheus -o /var/lib/prometheus/node-exporter/memspy.prom "
        "out",
};
