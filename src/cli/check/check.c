#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "cli/check/budgets.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/load/selection.h"
#include "features/dry_run/model.h"

static const double default_tolerance = 0.05;

struct request {
  struct budgets budgets;
  char *baseline;
  bool only_main;
  struct selection selection;
  bool has_growth_unit[2]; /* by whether it is the step */
};

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

/* A bare number could be a percentage, a fraction or bytes, so only 0 is taken. */
static void read_tolerance(struct budgets *budgets, const char *text) {
  const char *start = skip_spaces(text);
  start += *start == '+';
  char *end;
  double number = strtod(start, &end);
  bool plain = end > start && strspn(start, "0123456789.") == (size_t)(end - start);
  const char *unit = skip_spaces(end);
  budgets->tolerance = 0;
  budgets->tolerance_bytes = 0;
  if (plain && *unit == '%' && !*skip_spaces(unit + 1)) {
    budgets->tolerance = number / 100;
  } else if (plain && !*unit) {
    if (number != 0)
      cli_fail("--tolerance %s needs a unit: a percentage such as 5%%, or a size such as 10M",
               text);
  } else if (strchr(text, '%')) {
    cli_fail("--tolerance takes a percentage such as 5%% or 2.5%%, not '%s'%s", text,
             strchr(text, ',') ? ": a comma is ambiguous, so write decimals with a point" : "");
  } else {
    budgets->tolerance_bytes = choice_size("--tolerance", text);
  }
}

/* "1M", "1M/step", "1 MiB per step", "10K/s". Zero is the same in any unit. */
static void read_growth(struct arena *arena, struct request *request, const char *text) {
  static const char *const units[] = {"step", "s", "sec", "second"};
  struct budgets *budgets = &request->budgets;
  const char *slash = strchr(text, '/'), *per = strcasestr(text, " per ");
  const char *end = slash ? slash : per ? per : text + strlen(text);
  int64_t bytes = choice_size("--max-growth", arena_printf(arena, "%.*s", (int)(end - text), text));
  bool by_step = !*end || choice_word("the unit of --max-growth",
                                      skip_spaces(end + (slash ? 1 : strlen(" per "))), units,
                                      COUNT_OF(units)) == 0;
  int64_t *limit = by_step ? &budgets->bytes_per_step : &budgets->bytes_per_second;
  int64_t *other = by_step ? &budgets->bytes_per_second : &budgets->bytes_per_step;
  if (request->has_growth_unit[by_step]) cli_fail("--max-growth was given twice for one unit");
  request->has_growth_unit[by_step] = true;
  *limit = bytes;
  if (!bytes && !*end && *other < 0) *other = 0;
}

static const struct command_option options[] = {
    {"max-peak", 'P', "SIZE", "the peak",
     .heading = "Budgets, for the heap unless --space or --op is given:"},
    {"max-at-peak", 'A', "SIZE", "what an op held when its space peaked"},
    {"max-held", 'H', "SIZE", "what was live when the work ended, before teardown"},
    {"max-live", 'L', "SIZE", "what was left after teardown"},
    {"max-rss", 'M', "SIZE", "the kernel's peak RSS, whatever allocator or file caused it",
     .heading = "A budget for the whole process:"},
    {"max-growth", 'g', "SIZE", "steady growth per step, or per second as SIZE/s; 0 for none",
     .heading = "Budgets for every space:"},
    {"baseline", 'b', "RUN", "the peaks of another run, plus the tolerance"},
    {"tolerance", 't', "5%|SIZE", "how far a peak may pass the baseline (default: 5%)"},
    SELECTION_OPTIONS,
    {"op", 'O', "NAME", "only this op, layer or library, with all that is under it"},
    {"main", 'm', NULL, "only the main process of each rank: no worker, compiler or launcher"},
    {0},
};

/* A second value would silently replace the first, and leave a budget unchecked. */
static void refuse_repeat(int option, bool *seen) {
  if (option != 'g' && seen[option])
    cli_fail("--%s was given twice; run one check for each",
             command_option(&check_command, option)->name);
  seen[option] = true;
}

static struct request read_request(struct arena *arena, int argc, char **argv) {
  struct request request = {
      .budgets = {NULL, NULL, -1, -1, -1, -1, -1, -1, -1, NULL, default_tolerance},
      .selection = SELECTION_OF_ALL};
  struct budgets *budgets = &request.budgets;
  bool seen[UINT8_MAX + 1] = {0};
  for (int option; (option = command_next_option(&check_command, argc, argv)) != -1;) {
    refuse_repeat(option, seen);
    switch (option) {
      case 'P':
        budgets->peak_bytes = choice_size("--max-peak", optarg);
        break;
      case 'A':
        budgets->at_peak_bytes = choice_size("--max-at-peak", optarg);
        break;
      case 'L':
        budgets->live_bytes = choice_size("--max-live", optarg);
        break;
      case 'H':
        budgets->held_bytes = choice_size("--max-held", optarg);
        break;
      case 'M':
        budgets->rss_bytes = choice_size("--max-rss", optarg);
        break;
      case 'g':
        read_growth(arena, &request, optarg);
        break;
      case 'b':
        request.baseline = optarg;
        break;
      case 't':
        read_tolerance(budgets, optarg);
        break;
      case 'm':
        request.only_main = true;
        break;
      case 'O':
        budgets->op = optarg;
        break;
      default:
        selection_take_option(&request.selection, option);
    }
  }
  if (seen['t'] && !seen['b']) cli_fail("--tolerance needs a --baseline");
  if (!(seen['P'] || seen['A'] || seen['L'] || seen['H'] || seen['M'] || seen['g'] || seen['b']))
    cli_fail("check needs a budget, such as --max-peak 2G; see memspy check --help");
  if (optind == argc) cli_fail("check needs a folder, a capture or a JSON report");
  selection_take_paths(&request.selection, argc, argv);
  request.selection.load.outlines = true;
  budgets->space = request.selection.space;
  budgets->of_chosen_processes = request.only_main || request.selection.pid >= 0;
  return request;
}

static void keep_mains(struct report *run) {
  size_t kept = 0;
  for (size_t i = 0; i < run->process_count; i++)
    if (run->processes[i].main) run->processes[kept++] = run->processes[i];
  if (!kept) cli_fail("--main leaves nothing to check: none of the chosen processes is a main one");
  run->process_count = kept;
}

/* A dry run that may have missed memory cannot show that a budget is kept. Whether it fits its GPU
 * is no matter here. */
static void doubt_dry_run(struct verdict *verdict, const struct report_dry_run *run,
                          const char *side) {
  for (size_t i = 0; run && i < run->doubt_count; i++)
    if (strcmp(run->doubts[i].id, DRY_RUN_TOO_CLOSE) != 0)
      verdict_doubt(verdict, arena_printf(verdict->arena, "%s%s", side, run->doubts[i].id),
                    "%s is a dry run. %s", side, run->doubts[i].text);
}

static void write_prediction(struct buffer *out, const struct report_dry_run *run,
                             const char *side) {
  if (run)
    page_text(&(struct page){out}, "The figures of %s are predicted, on an emulated %s.", side,
              run->product);
}

static int check(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(arena, argc, argv);
  struct report run = {0}, baseline = {0};
  size_t failures = selection_load(arena, &request.selection, &run);
  if (request.only_main) keep_mains(&run);
  if (request.baseline) {
    if (load_chosen(arena, &(struct load_request){&request.baseline, 1, .outlines = true},
                    &baseline))
      return EXIT_TROUBLE;
    if (request.only_main) keep_mains(&baseline);
    request.budgets.baseline = &baseline;
  }

  struct verdict verdict = {arena};
  budgets_check(&verdict, &request.budgets, &run);
  verdict_doubt_endings(&verdict, &run, "",
                        request.selection.rank < 0 && request.selection.pid < 0);
  if (!request.budgets.of_chosen_processes) verdict_doubt_unwatched(&verdict, &run);
  if (failures) verdict_doubt(&verdict, "files", "part of the run could not be read.");
  doubt_dry_run(&verdict, dry_run_of(&run), "this");
  doubt_dry_run(&verdict, dry_run_of(&baseline), "the baseline");
  struct buffer out = {.arena = arena};
  int status = verdict_write(&verdict, &out);
  write_prediction(&out, dry_run_of(&run), "this run");
  write_prediction(&out, dry_run_of(&baseline), "the baseline");
  output_write(NULL, out.text, out.length);
  return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "hold a run to a budget or a baseline, for CI",
    .run = check,
    .options = options,
    .usage = "BUDGET... [OPTIONS] RUN...",
    .about =
        "Exits with 0 within budget, 1 over it, and 2 when it cannot tell. Each process is "
        "held to the budget by itself. K, M, G and T are powers of 1024.",
    .examples =
        "memspy check --max-peak 2G out\n"
        "memspy check --baseline main.json --tolerance 5% out\n"
        "memspy check --space 'cuda:*' --op 'forward > conv1' --max-peak 512M out\n"
        "memspy check --max-growth 0 out",
};
