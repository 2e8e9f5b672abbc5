#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/diff/failures.h"
#include "cli/diff/lines.h"
#include "cli/diff/pairs.h"
#include "cli/diff/roles.h"
#include "cli/load/load.h"
#include "cli/load/own.h"
#include "cli/load/selection.h"
#include "cli/show/ranks.h"
#include "cli/show/regrouped.h"
#include "cli/show/show.h"
#include "features/dry_run/model.h"
#include "features/job/analyse.h"
#include "features/roles/model.h"
#include "report/render/json_writer.h"

enum { COMMAND_COLUMNS = 56 };

struct request {
  bool json, unfolded;
  const char *output, *space;
  int64_t rank, pid;
  size_t rows;
  enum figure sort;
  enum grouping by;
};

struct space_pair {
  const char *name;
  const struct report_space *old, *new; /* one may be NULL */
};

static const struct report_space absent;
static const struct report_space *or_absent(const struct report_space *space) {
  return space ? space : &absent;
}

/* All of its figures are estimates, so only its lines are compared: they know their noise. */
static bool is_sampled(const struct space_pair *pair) {
  return (pair->old ? pair->old : pair->new)->kind == SPACE_SAMPLED;
}

static int64_t peak_change(const struct space_pair *pair) {
  return or_absent(pair->new)->peak_bytes - or_absent(pair->old)->peak_bytes;
}

static int64_t live_change(const struct space_pair *pair) {
  return report_held_bytes(or_absent(pair->new)) - report_held_bytes(or_absent(pair->old));
}

/* By how much two peaks may differ although nothing changed. */
static int64_t peak_error(const struct space_pair *pair) {
  const struct report_space *old = or_absent(pair->old), *new = or_absent(pair->new);
  return old->peak_error_bytes + new->peak_error_bytes +
         (is_sampled(pair) ? diff_noise(old, old->peak_bytes, new, new->peak_bytes) : 0);
}

/* Lines have no exact count of allocations, so they then go by the bytes allocated. */
static enum figure line_sort(const struct request *request) {
  return LESSER(request->sort, FIGURE_ALLOCATED);
}

static int by_peak_change(const void *a, const void *b) {
  return COMPARE(llabs(peak_change(b)), llabs(peak_change(a)));
}

/* Largest change first. */
static struct space_pair *pair_spaces(struct arena *arena, const struct process_pair *processes,
                                      const char *pattern, size_t *count) {
  struct space_pair *pairs = NULL;
  *count = 0;
  const struct report_process *sides[] = {processes->new, processes->old};
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < sides[side]->space_count; i++) {
      const char *name = sides[side]->spaces[i].name;
      struct space_pair pair = {name, report_find_space(processes->old, name),
                                report_find_space(processes->new, name)};
      if ((!side || !pair.new) && (!pattern || choice_matches_space(pattern, name)))
        *ARENA_APPEND(arena, pairs, *count) = pair;
    }
  }
  arena_sort(arena, pairs, *count, sizeof *pairs, by_peak_change);
  return pairs;
}

static void write_side(struct page *page, const char *side, const struct report_process *process) {
  struct arena *arena = page->out->arena;
  page_line(page, "%s: %s (%s), %s", side, utf8_fit(arena, process->command, COMMAND_COLUMNS),
            process_name(arena, process), process_state(process));
}

static void write_changes(struct page *page, struct changes changes, enum figure sort) {
  static const char *const titles[SUMMABLE_FIGURES] = {"at peak", "live", "allocated", "allocs"};
  struct arena *arena = page->out->arena;
  if (!page->unfolded) changes_fold(arena, &changes, sort);
  enum figure second = sort == FIGURE_LIVE ? FIGURE_AT_PEAK : FIGURE_LIVE;
  enum figure third = sort == FIGURE_ALLOCATED ? FIGURE_ALLOCS : FIGURE_ALLOCATED;
  struct number (*print)(int64_t) = sort == FIGURE_ALLOCS ? number_count : number_bytes;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Changes", titles[sort], "old", "new", titles[second], titles[third]);
  struct change rest = {0};
  for (size_t i = page->top_rows; i < changes.count; i++) {
    report_sum_add(&rest.old.sum, changes.items[i].old.sum);
    report_sum_add(&rest.new.sum, changes.items[i].new.sum);
  }
  if (changes.count > page->top_rows) {
    rest.label = page_more(page, changes.count - page->top_rows);
    changes.items[page->top_rows] = rest;
    changes.count = page->top_rows + 1;
  }
  for (const struct change *at = changes.items; at < changes.items + changes.count; at++)
    PAGE_ROW(&table, at->label, figure_change_text(arena, sort, change_in(at, sort)),
             at->old.sum.op_count ? print(at->old.sum.figures[sort]).text : "-",
             at->new.sum.op_count ? print(at->new.sum.figures[sort]).text : "-",
             figure_change_text(arena, second, change_in(at, second)),
             figure_change_text(arena, third, change_in(at, third)));
  page_write_table(&table);
}

static void write_peak_rss(struct page *page, const struct process_pair *pair) {
  int64_t old = pair->old->peak_rss_bytes, new = pair->new->peak_rss_bytes;
  if (old <= 0 || new <= 0) return;
  page_heading(page, "Peak RSS: %s (%+.1f%%), from %s to %s",
               figure_change_text(page->out->arena, FIGURE_AT_PEAK, new - old),
               100.0 * (double)(new - old) / (double)old, number_bytes(old).text,
               number_bytes(new).text);
}

static bool both_before_teardown(const struct space_pair *pair) {
  return or_absent(pair->old)->before_teardown_bytes >= 0 &&
         or_absent(pair->new)->before_teardown_bytes >= 0;
}

static void write_space(struct page *page, const struct space_pair *pair,
                        const struct request *request) {
  struct arena *arena = page->out->arena;
  const struct report_space *old = or_absent(pair->old), *new = or_absent(pair->new);
  struct report_space held[2];
  if (both_before_teardown(pair)) {
    held[0] = report_before_teardown(arena, old), old = &held[0];
    held[1] = report_before_teardown(arena, new), new = &held[1];
  }
  bool by_line = request->by == BY_LINE, by_role = request->by == BY_ROLE;
  if (by_role && !diff_has_roles(old, new)) return;
  struct changes changes = {0};
  if (!is_sampled(pair))
    changes = rows_compare(arena, old, new, request->sort,
                           view_labeller_of(by_line || by_role ? BY_PATH : request->by));
  int64_t change = peak_change(pair), error = peak_error(pair);
  if (!pair->old || !pair->new) {
    page_heading(page, "%s: only in the %s run, with a peak of %s", pair->name,
                 pair->old ? "old" : "new", number_bytes(llabs(change)).text);
  } else if (is_sampled(pair) && llabs(change) <= error) {
    page_heading(page, "%s: the same peak within the sampling error, about %s", pair->name,
                 number_bytes(new->peak_bytes).text);
  } else if (!change) {
    page_heading(page, "%s: %s, peak %s", pair->name, changes.count ? "the same peak" : "no change",
                 number_bytes(new->peak_bytes).text);
  } else {
    page_heading(page, "%s: peak %s%s, from %s to %s", pair->name,
                 figure_change_text(arena, FIGURE_AT_PEAK, change),
                 old->peak_bytes ? arena_printf(arena, " (%+.1f%%)",
                                                100.0 * (double)change / (double)old->peak_bytes)
                                 : "",
                 number_bytes(old->peak_bytes).text, number_bytes(new->peak_bytes).text);
  }
  if (change && llabs(change) <= error && !is_sampled(pair))
    page_line(page, "That is within the error of the two peaks, +/- %s.", number_bytes(error).text);
  if (pair->old && pair->new &&changes.count)
    page_line(page, "Live at the end: %s. Allocated: %s. Allocations: %s.",
              figure_change_text(arena, FIGURE_LIVE, new->live_bytes - old->live_bytes),
              figure_change_text(arena, FIGURE_ALLOCATED, new->total_bytes - old->total_bytes),
              figure_change_text(arena, FIGURE_ALLOCS, new->allocs - old->allocs));
  if ((by_role || request->by == BY_PATH) && diff_has_roles(old, new))
    diff_write_roles(page, old, new);
  if (!by_line && !by_role) write_changes(page, changes, request->sort);
  if (!by_line && request->by != BY_PATH) return;
  bool shown = diff_has_lines(old, new) && diff_write_lines(page, old, new, line_sort(request));
  if (by_line && !shown && changes.count)
    page_line(page, "No line changed by more than the sampling error.");
}

/* A worker's leak may stay under a peak that it had earlier, so live bytes count too. */
static int64_t weight_of(const struct space_pair *pair) {
  return GREATER(llabs(peak_change(pair)), llabs(live_change(pair)));
}

static int by_weight(const void *a, const void *b) { return COMPARE(weight_of(b), weight_of(a)); }

static const char *role_of(struct arena *arena, const struct report_process *process) {
  if (process->main && process->rank >= 0) return process_name(arena, process);
  return arena_printf(arena, "pid %lld: %s", (long long)process->pid,
                      process->main     ? "main"
                      : process->forked ? "fork"
                                        : process->command);
}

/* A line for each pair, with the space that changed most. Returns the pair to show: the main one
 * that changed most, unless a worker changed far more. A compiler's changes are not the user's. */
static const struct process_pair *write_pairs(struct page *page, const struct process_pairs *pairs,
                                              const char *pattern) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Largest change of a peak", "space", "change", "old", "new", "live");
  const struct process_pair *most = pairs->items;
  int64_t most_bytes = -1;
  size_t workers = 0;
  for (const struct process_pair *at = pairs->items; at < pairs->items + pairs->count; at++) {
    size_t space_count;
    struct space_pair *space = pair_spaces(arena, at, pattern, &space_count);
    if (!space_count) continue;
    arena_sort(arena, space, space_count, sizeof *space, by_weight);
    int64_t weight = at->new->main ? weight_of(space) : weight_of(space) / 2;
    bool leads = weight > most_bytes && (at->new->main || !job_is_tool(at->new->command));
    if (leads) most = at, most_bytes = weight;
    if (!at->new->main && !leads && workers++ >= page->top_rows) continue;
    PAGE_ROW(&table, role_of(arena, at->new), utf8_fit(arena, space->name, 24),
             figure_change_text(arena, FIGURE_AT_PEAK, peak_change(space)),
             space->old ? number_bytes(space->old->peak_bytes).text : "-",
             space->new ? number_bytes(space->new->peak_bytes).text : "-",
             figure_change_text(arena, FIGURE_LIVE, live_change(space)));
  }
  if (workers > page->top_rows) PAGE_ROW(&table, page_more(page, workers - page->top_rows));
  page_write_table(&table);
  page_gap(page);
  page_line(page, "Below is %s. %s--pid N compares another.", role_of(arena, most->new),
            most->new->rank >= 0 ? "--rank N or " : "");
  return most;
}

static struct process_pair whole_pair(struct arena *arena, const struct process_pair *pair) {
  return (struct process_pair){load_whole(arena, pair->old), load_whole(arena, pair->new),
                               pair->is_newcomer};
}

static void write_prediction(struct page *page, const char *side,
                             const struct report_dry_run *run) {
  if (run)
    page_line(page, "The %s figures are predicted, on an emulated %s. %s", side, run->product,
              dry_run_headline(page->out->arena, run));
}

static void write_text(struct buffer *out, const struct request *request,
                       const struct diff_failures *failures, const struct process_pairs *pairs) {
  struct page page = show_page(out, request->output ? NULL : stdout);
  if (request->rows) page.top_rows = request->rows;
  page.unfolded = request->unfolded;
  failures_write(&page, failures);
  page_heading(&page, "memspy: what changed");
  struct process_pair pair = whole_pair(
      out->arena, pairs->count > 1 ? write_pairs(&page, pairs, request->space) : pairs->items);
  write_side(&page, "old", pair.old);
  write_side(&page, "new", pair.new);
  write_prediction(&page, "old", pair.old->dry_run);
  write_prediction(&page, "new", pair.new->dry_run);
  if (pair.is_newcomer)
    page_line(&page, "It had recorded nothing at the old reading%s.",
              pair.old->space_count ? ", so the old figures are its parent's" : "");
  if (pairs->only_old || pairs->only_new)
    page_line(&page,
              "Processes with no counterpart, so not compared: %zu in the old run, %zu in the new.",
              pairs->only_old, pairs->only_new);
  if (!failures->count && (pair.old->state != STATE_EXITED || pair.new->state != STATE_EXITED))
    page_line(&page, "A process that has not exited may have got less far than the other.");
  if (!request->space) write_peak_rss(&page, &pair);
  size_t space_count;
  const struct space_pair *spaces = pair_spaces(out->arena, &pair, request->space, &space_count);
  for (size_t i = 0; i < space_count; i++)
    if (!i || or_absent(spaces[i].old)->op_count || or_absent(spaces[i].new)->op_count)
      write_space(&page, &spaces[i], request);
}

/* Ops are named by their paths, and sums of ops by their labels. */
static void put_changes(struct json_writer *json, const char *key, struct changes changes,
                        bool are_ops) {
  static const char *const keys[SUMMABLE_FIGURES] = {"at_peak_bytes", "live_bytes", "total_bytes",
                                                     "allocs"};
  put_open(json, key, '[');
  for (const struct change *at = changes.items; at < changes.items + changes.count; at++) {
    put_open(json, NULL, '{');
    if (are_ops) put_op_name(json, at->new.op ? at->new.op : at->old.op);
    if (!are_ops) put_string(json, "name", at->label);
    for (int i = 0; i < SUMMABLE_FIGURES; i++)
      diff_put_sides(json, keys[i], at->old.sum.figures[i], at->new.sum.figures[i]);
    put_close(json, '}');
  }
  put_close(json, ']');
}

static void put_space(struct json_writer *json, struct arena *arena, const struct space_pair *pair,
                      const struct request *request) {
  const struct report_space *old = or_absent(pair->old), *new = or_absent(pair->new);
  put_open(json, NULL, '{');
  put_string(json, "name", pair->name);
  put_string(json, "only_in", !pair->old ? "new" : !pair->new ? "old" : NULL);
  diff_put_sides(json, "peak_bytes", old->peak_bytes, new->peak_bytes);
  put_integer(json, "peak_error_bytes", peak_error(pair));
  diff_put_sides(json, "live_bytes", old->live_bytes, new->live_bytes);
  diff_put_sides(json, "before_teardown_bytes", old->before_teardown_bytes,
                 new->before_teardown_bytes);
  diff_put_sides(json, "total_bytes", old->total_bytes, new->total_bytes);
  diff_put_sides(json, "allocs", old->allocs, new->allocs);
  struct changes none = {0};
  put_changes(
      json, "ops",
      is_sampled(pair) ? none : rows_compare(arena, old, new, request->sort, report_op_label),
      true);
  diff_put_lines(json, arena, old, new, line_sort(request));
  diff_put_roles(json, arena, old, new);
  if (request->by != BY_PATH && view_labeller_of(request->by))
    put_changes(json, "groups",
                is_sampled(pair)
                    ? none
                    : rows_compare(arena, old, new, request->sort, view_labeller_of(request->by)),
                false);
  put_close(json, '}');
}

static void write_json(struct buffer *out, const struct request *request,
                       const struct diff_failures *failures, const struct process_pair *pairs,
                       size_t count) {
  struct json_writer json = {.out = out};
  put_open(&json, NULL, '{');
  put_integer(&json, "format", REPORT_FORMAT);
  failures_put(&json, out->arena, failures);
  put_open(&json, "changes", '[');
  for (size_t i = 0; i < count; i++) {
    struct arena scratch = cli_arena();
    struct process_pair pair = whole_pair(&scratch, &pairs[i]);
    put_open(&json, NULL, '{');
    put_measured(&json, "rank", pair.new->rank);
    put_bool(&json, "main", pair.new->main);
    put_integer(&json, "old_pid", pair.old->pid);
    put_integer(&json, "new_pid", pair.new->pid);
    put_bool(&json, "old_is_predicted", pair.old->dry_run);
    put_bool(&json, "new_is_predicted", pair.new->dry_run);
    diff_put_sides(&json, "peak_rss_bytes", pair.old->peak_rss_bytes, pair.new->peak_rss_bytes);
    put_open(&json, "spaces", '[');
    size_t space_count;
    const struct space_pair *spaces = pair_spaces(&scratch, &pair, request->space, &space_count);
    for (size_t j = 0; j < space_count; j++) put_space(&json, &scratch, &spaces[j], request);
    put_close(&json, ']');
    put_close(&json, '}');
    arena_free(&scratch);
  }
  put_close(&json, ']');
  put_close(&json, '}');
  buffer_puts(out, "\n");
}

static const struct command_option options[] = {
    SPACE_OPTION,
    RANK_OPTION,
    {"pid", 'p', "N", "only this process of either run, and its counterpart"},
    {"by", 'b', "KIND", "compare by line, role, op, layer or library (default: roles, ops, lines)"},
    {"unfold", 'u', NULL, "a row for each repeated layer and each import"},
    OWN_OPTION,
    {"sort", 'S', "KEY", "the change to lead with: at-peak (default), live, allocated or allocs"},
    {"top", 'n', "N|all", "rows per table (default: MEMSPY_TOP, or 10)", .is_short = true},
    {"json", 'j', NULL, "JSON, with every process and every op that changed"},
    {"output", 'o', "FILE", "replace FILE instead of printing", .is_short = true},
    {0},
};

static struct request read_request(int argc, char **argv) {
  struct request request = {.rank = -1, .pid = -1};
  for (int option; (option = command_next_option(&diff_command, argc, argv)) != -1;) {
    switch (option) {
      case 'j':
        request.json = true;
        break;
      case 'o':
        request.output = optarg;
        break;
      case 'r':
        request.rank = choice_number("--rank", optarg, 0);
        break;
      case 'p':
        request.pid = choice_number("--pid", optarg, 1);
        break;
      case 's':
        request.space = optarg;
        break;
      case 'n':
        request.rows = choice_rows(optarg);
        break;
      case 'S':
        request.sort = choice_word("--sort", optarg, figure_names, SUMMABLE_FIGURES);
        break;
      case 'b':
        request.by = choice_word("--by", optarg, grouping_names, BY_ROLE + 1);
        break;
      case 'u':
        request.unfolded = true;
        break;
      case 'w':
        own_add(optarg);
        break;
      default:
        break;
    }
  }
  if (request.by == BY_LINE && request.sort > FIGURE_ALLOCATED)
    cli_fail("lines are sorted by at-peak, live or allocated");
  if (request.by == BY_ROLE && request.sort)
    cli_fail("roles are known only at the peak; leave out --sort");
  if (argc - optind != 2) cli_fail("diff takes two runs, OLD and NEW; see memspy diff --help");
  return request;
}

static bool has_lines(const struct report_process *process) {
  return process->space_count && process->spaces->no_line;
}

static bool has_roles(const struct report_process *process) {
  for (size_t i = 0; i < process->space_count; i++)
    if (report_holds_a_model(&process->spaces[i])) return true;
  return false;
}

static int diff(struct arena *arena, int argc, char **argv) {
  struct request request = read_request(argc, argv);
  struct report runs[2] = {0};
  struct diff_failures failures = {0};
  size_t unread = 0;
  for (int side = 0; side < 2; side++) {
    unread += load_chosen(arena, &(struct load_request){argv + optind + side, 1, .outlines = true},
                          &runs[side]);
    failures_find(arena, &runs[side], side ? "new" : "old", &failures);
    choice_keep_processes(&runs[side], argv[optind + side], -1, request.rank);
    if (request.by == BY_LINE && !has_lines(load_whole(arena, process_leading(&runs[side]))))
      cli_fail("%s: %s", argv[optind + side], by_line_none);
    if (request.by == BY_ROLE && !has_roles(load_whole(arena, process_leading(&runs[side]))))
      cli_fail("%s: %s", argv[optind + side], by_role_none);
  }
  own_check(runs, 2);
  const char *others = request.space ? choice_other_spaces(arena, &runs[1], request.space) : NULL;
  if (others && choice_other_spaces(arena, &runs[0], request.space))
    cli_fail("neither run has a space %s; the new one has %s", request.space, others);

  struct process_pairs pairs = pairs_find(arena, &runs[0], &runs[1], request.pid);
  if (request.pid >= 0) pairs_keep_pid(&pairs, request.pid);
  struct buffer out = {.arena = arena};
  if (request.json) {
    write_json(&out, &request, &failures, pairs.items, pairs.count);
  } else {
    write_text(&out, &request, &failures, &pairs);
  }
  output_write(request.output, out.text, out.length);
  return unread ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two runs, largest first",
    .run = diff,
    .options = options,
    .usage = "[OPTIONS] OLD NEW",
    .about =
        "Each side is a folder of captures, a capture or a JSON report. Processes are matched"
        " by pid within a run, and across runs by role: rank, main process or kind of worker.",
    .examples =
        "memspy diff before after\n"
        "memspy diff --by line before after\n"
        "memspy diff --space heap --sort allocs main.json out",
};
