#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/load/own.h"
#include "cli/load/runs.h"
#include "cli/load/selection.h"
#include "cli/report/target.h"
#include "cli/show/html.h"
#include "cli/show/regrouped.h"
#include "cli/show/show.h"
#include "cli/show/since.h"
#include "cli/symbols/binary.h"

enum { TREE_ROWS_FACTOR = 3 }; /* a tree spends rows on the way down */

struct request {
  bool json, html, unfolded;
  const char *output;
  size_t rows; /* 0 for the default */
  struct view view;
  struct show_choices show;
  struct selection selection;
};

static struct since since; /* show_choices passes no context on */

static void write_since(struct page *page, const struct report_process *process) {
  since_write(page, process, since);
}

static void go_by_extension(struct request *request) {
  const char *path = request->output;
  if (!path || request->json || request->html) return;
  request->json = fnmatch("*.json", path, FNM_CASEFOLD) == 0;
  request->html =
      fnmatch("*.html", path, FNM_CASEFOLD) == 0 || fnmatch("*.htm", path, FNM_CASEFOLD) == 0;
}

static void refuse_conflicts(const struct request *request) {
  const struct view *view = &request->view;
  bool sums = view->tree || view->by != BY_PATH || view->depth;
  bool is_by_line = view->by == BY_LINE && !view->stacks;
  if (request->json && request->html) cli_fail("choose one of --json and --html");
  if ((request->json || request->html) && (sums || view->sort || request->rows))
    cli_fail("--top, --sort, --by, --stacks, --depth and --tree shape the text; %s holds every op",
             request->json ? "--json, or a .json file," : "--html, or an .html file,");
  if (since.text &&
      (request->json || request->html || request->show.full || (sums && !is_by_line) || view->sort))
    cli_fail(
        "--since gives one table of lines, as text; leave out the options that choose another");
  if (view->target_bytes && (request->json || request->html || request->show.full || since.text ||
                             !view_is_default(view)))
    cli_fail("--target writes an answer of its own, as text; leave out the other forms and views");
  if (view->tree && view->by != BY_PATH) cli_fail("choose one of --tree and --by");
  if (view->depth && view->by != BY_PATH && view->by != BY_LAYER)
    cli_fail("--depth does not apply to --by %s", grouping_names[view->by]);
  if (view->stacks && view->by != BY_LINE) cli_fail("--stacks goes with --by line");
  if (view->stacks && request->show.full) cli_fail("choose one of --stacks and --full");
  if (view->by == BY_ROLE && view->sort)
    cli_fail("roles are known only at the peak; leave out --sort");
  if (view->by == BY_TENSOR && view->sort)
    cli_fail("blocks are listed only at the peak; leave out --sort");
  if (view->by == BY_LINE && view->sort > FIGURE_ALLOCATED)
    cli_fail("lines are sorted by at-peak, live or allocated");
  if (sums && view->sort == FIGURE_OWN_PEAK)
    cli_fail("ops peak at different moments, so own peaks cannot be summed; sort by at-peak");
}

static const struct command_option options[] = {
    {"full", 'f', NULL, "every section, not just the first screen"},
    {"json", 'j', NULL, "JSON, with every process and every op"},
    {"html", 'H', NULL, "one web page that needs no network"},
    {"output", 'o', "FILE", "replace FILE instead of printing; .json and .html choose the form",
     .is_short = true},
    {"target", 'g', "BYTES",
     "the cheapest advice that, taken together, brings a model's peak down to this"},
    SELECTION_OPTIONS,
    {"all", 'a', NULL, "every process, even small helpers and many ranks"},
    {"top", 'n', "N|all", "rows per table (default: MEMSPY_TOP, or 10; three times that in a tree)",
     .is_short = true, .heading = ""},
    {"sort", 'S', "KEY", "at-peak (default), live, allocated, allocs or own-peak"},
    {"tree", 't', NULL, "nest the ops; each line includes what is under it"},
    {"by", 'b', "KIND",
     "sum the rows by line, role, op, layer or library; tensor lists the largest blocks"},
    {"stacks", 'k', NULL, "by line, and then the whole stack of each"},
    SINCE_OPTION,
    OWN_OPTION,
    {"symbols", 'y', "PATH", "a debug file or unstripped copy of a binary, or a folder of them"},
    {"unfold", 'u', NULL, "a row for each repeated layer and each import"},
    {"depth", 'd', "N", "sum what lies deeper than N levels"},
    {0},
};

static struct request read_request(struct arena *arena, int argc, char **argv) {
  struct request request = {.selection = SELECTION_OF_ALL};
  for (int option; (option = command_next_option(&report_command, argc, argv)) != -1;) {
    switch (option) {
      case 'j':
        request.json = true;
        break;
      case 'H':
        request.html = true;
        break;
      case 'o':
        request.output = optarg;
        break;
      case 'g':
        request.view.target_bytes = choice_size("--target", optarg);
        if (request.view.target_bytes < KIB)
          cli_fail("--target %s needs a unit in the same word, as in 24G or '24 GiB'", optarg);
        break;
      case 'f':
        request.show.full = true;
        break;
      case 'u':
        request.unfolded = true;
        break;
      case 'a':
        request.show.every_process = true;
        break;
      case 'n':
        request.rows = choice_rows(optarg);
        break;
      case 'S':
        request.view.sort = choice_word("--sort", optarg, figure_names, FIGURE_COUNT);
        break;
      case 'b':
        request.view.by = choice_word("--by", optarg, grouping_names, GROUPING_COUNT);
        break;
      case 'd':
        request.view.depth = (size_t)choice_number("--depth", optarg, 1);
        break;
      case 't':
        request.view.tree = true;
        break;
      case 'k':
        request.view.stacks = true;
        break;
      case 'y':
        binary_add_symbols(optarg);
        break;
      case 'i':
        since = since_read(arena, optarg);
        break;
      case 'w':
        own_add(optarg);
        break;
      default:
        selection_take_option(&request.selection, option);
    }
  }
  if (optind == argc)
    cli_fail("report needs a folder, a capture or a JSON report; see memspy report --help");
  if (request.view.stacks && request.view.by == BY_PATH) request.view.by = BY_LINE;
  if (!request.show.full && (!view_is_default(&request.view) || request.unfolded))
    request.show.write_process = regrouped_write;
  if (since.text) request.show.write_process = write_since;
  if (request.view.target_bytes) request.show.write_process = target_write;
  go_by_extension(&request);
  refuse_conflicts(&request);
  if (request.output && strcmp(request.output, "-") == 0) request.output = NULL;
  selection_take_paths(&request.selection, argc, argv);
  request.selection.load.outlines = true;
  request.show.space = request.selection.space;
  /* A summary would mix the runs' ranks. */
  request.show.no_summary = request.selection.load.run == RUN_ALL || request.selection.pid >= 0;
  request.show.every_process |= request.selection.pid >= 0;
  return request;
}

static void write_json(struct arena *arena, const struct request *request,
                       const struct report *loaded) {
  FILE *to = output_open(request->output);
  show_json(arena, loaded, request->show.space, to, NULL);
  output_close(to);
}

static void write_html(struct arena *arena, const struct request *request,
                       const struct report *loaded) {
  enum { MAX_JSON_BYTES = 256 << 20 }; /* browsers refuse a string of twice that */
  char *json = malloc(MAX_JSON_BYTES);
  FILE *memory = json ? fmemopen(json, MAX_JSON_BYTES, "w") : NULL;
  if (!memory) cli_fail("out of memory");
  struct buffer screens = {.arena = arena};
  struct json_writer screens_json = {.out = &screens};
  put_open(&screens_json, NULL, '[');
  if (!show_json(arena, loaded, request->show.space, memory, &screens_json))
    cli_fail("a page holds at most %d MiB of figures; choose fewer with --rank, --pid or --space",
             MAX_JSON_BYTES >> 20);
  (void)fclose(memory);
  put_close(&screens_json, ']');
  FILE *to = output_open(request->output);
  html_write(to, loaded, json, screens.text);
  output_close(to);
  free(json);
}

static void write_text(struct arena *arena, const struct request *request,
                       const struct report *loaded) {
  struct buffer out = {.arena = arena};
  struct view_page view = {show_page(&out, request->output ? NULL : stdout), request->view};
  view.page.write_ops = view_write_ops;
  if (request->view.tree) view.page.top_rows *= TREE_ROWS_FACTOR;
  if (request->rows) view.page.top_rows = request->rows;
  view.page.unfolded = request->unfolded;
  struct show_choices choices = request->show;
  choices.long_screen = show_has_more_rows(&view.page);
  show_text(&view.page, loaded, &choices);
  output_write(request->output, out.text, out.length);
}

static int report(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(arena, argc, argv);
  struct report loaded = {0};
  size_t failures = selection_load(arena, &request.selection, &loaded);
  if (request.json) {
    write_json(arena, &request, &loaded);
  } else if (request.html) {
    write_html(arena, &request, &loaded);
  } else {
    write_text(arena, &request, &loaded);
  }
  return failures ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .summary = "print the report of finished, dead or running processes",
    .run = report,
    .options = options,
    .usage = "[OPTIONS] RUN...",
    .about = "RUN is a folder of captures, a capture or a JSON report (- for stdin).",
    .examples =
        "memspy report out\n"
        "memspy report --full out\n"
        "memspy report --space heap --by layer --depth 2 out\n"
        "memspy report --stacks --own transformers out\n"
        "memspy report --since step:200 out\n"
        "memspy report --rank 3 --tree out\n"
        "memspy report -o report.html out",
};
