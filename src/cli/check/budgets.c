#include "cli/check/budgets.h"

#include <string.h>

#include "base/number.h"
#include "cli/check/bounds.h"
#include "cli/check/growth.h"
#include "cli/check/whole_process.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/load/load.h"
#include "cli/show/ranks.h"
#include "cli/show/rows.h"
#include "features/budget/model.h"

enum { BLAMED_OPS = 5 };

/* One space of one process of the baseline. */
struct reference {
  struct report_process *process;
  const char *space;
  enum space_source source;
  struct measure measure;
  bool in_run;
};

struct checker {
  struct verdict *verdict;
  const struct budgets *budgets;
  struct reference *references;
  size_t reference_count;
  bool many_processes, found_op;
  /* Of the process at hand. */
  struct arena *scratch;
  const struct report_process *process;
};

static struct growth_budget growth_of(const struct budgets *budgets) {
  return (struct growth_budget){budgets->space, budgets->op, budgets->bytes_per_step,
                                budgets->bytes_per_second};
}

/* A size for one space says nothing of the others, so it is the heap's unless a space or an op was
 * named. The other budgets cover every space. */
static bool covers(const struct budgets *budgets, const char *space, bool is_size) {
  if (budgets->space) return choice_matches_space(budgets->space, space);
  return !is_size || budgets->op || strcmp(space, "heap") == 0;
}

/* The peak of shared memory follows how far a loader's workers got ahead, and an older baseline
 * does not have it. Estimates differ from run to run, and another space counts their bytes. */
static bool is_comparable(const struct budgets *budgets, const struct report_space *space) {
  return budgets->space || (space->source != SOURCE_SHARED && space->kind != SPACE_SAMPLED);
}

static const char *subject(const struct checker *checker, const char *space) {
  const char *op = checker->budgets->op;
  const char *what = op ? arena_printf(checker->scratch, "%s in %s", op, space) : space;
  return checker->many_processes ? arena_printf(checker->scratch, "%s of %s", what,
                                                process_name(checker->scratch, checker->process))
                                 : what;
}

static const char *bounds_text(struct arena *arena, struct bounds bounds, int64_t limit) {
  const char *low = verdict_size_text(arena, bounds.low, limit),
             *high = verdict_size_text(arena, bounds.high, limit);
  return strcmp(low, high) == 0 ? low : arena_printf(arena, "%s to %s", low, high);
}

static enum outcome judge(struct bounds value, struct bounds limit) {
  return value.low > limit.high ? OVER : value.high <= limit.low ? WITHIN : UNSURE;
}

/* Names the ops that grew most from `old`, which is NULL for a budget that is a size. */
static void blame(const struct checker *checker, struct page *page, const struct report_space *old,
                  const struct report_space *space, enum figure figure) {
  struct arena *arena = checker->scratch;
  const char *op = checker->budgets->op;
  struct report_space before = old ? measure_narrow(arena, old, op) : (struct report_space){0};
  struct report_space after = measure_narrow(arena, space, op);
  struct changes changes = rows_compare(arena, &before, &after, figure, row_short_label);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, old ? "Grew most" : "Largest holders",
           figure == FIGURE_LIVE ? "live" : "at peak", old ? "baseline" : NULL, "change");
  for (const struct change *at = changes.items;
       at < changes.items + changes.count && table.row_count <= BLAMED_OPS; at++)
    if (change_in(at, figure) > 0)
      PAGE_ROW(&table, at->label, number_bytes(at->new.sum.figures[figure]).text,
               old ? number_bytes(at->old.sum.figures[figure]).text : NULL,
               figure_change_text(arena, figure, change_in(at, figure)));
  page_write_table(&table);
}

static void blame_own_peaks(const struct checker *checker, struct page *page,
                            const struct report_space *space) {
  struct report_space rows = measure_narrow(checker->scratch, space, checker->budgets->op);
  arena_sort(checker->scratch, rows.ops, rows.op_count, sizeof *rows.ops, report_by_own_peak);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Largest rows", "own peak");
  for (size_t i = 0; i < LESSER(rows.op_count, BLAMED_OPS); i++)
    PAGE_ROW(&table, report_op_label(checker->scratch, &rows.ops[i]),
             number_bytes(rows.ops[i].peak_bytes).text);
  page_write_table(&table);
}

static void explain_doubt(struct page *page, const struct measure *measure, bool of_peak) {
  if (of_peak && measure->row_count > 1) {
    page_line(page,
              "Its %s rows peak at different moments, so their joint peak is known only within "
              "bounds. Name one row, or use --max-at-peak.",
              number_count((int64_t)measure->row_count).text);
  } else {
    page_line(page,
              "With several threads a peak is known only within peak_error_bytes. Run with "
              "MEMSPY_PEAK_SLACK=0 for exact peaks.");
  }
}

static void point_to_held(const struct checker *checker, struct page *page,
                          const struct report_space *space, int64_t limit) {
  struct report_space held = report_before_teardown(checker->scratch, space);
  int64_t bytes = measure_of(checker->scratch, &held, checker->budgets->op).live.best;
  if (bytes > limit)
    page_line(page, "That is after teardown. Before it, %s was live: --max-held judges that.",
              number_bytes(bytes).text);
}

static void check_size(const struct checker *checker, const struct report_space *space,
                       const struct measure *measure, enum figure figure, int64_t limit) {
  if (limit < 0) return;
  struct arena *arena = checker->scratch;
  struct bounds value = figure == FIGURE_OWN_PEAK ? measure->peak
                        : figure == FIGURE_LIVE   ? measure->live
                                                  : measure->at_peak;
  if (figure == FIGURE_LIVE && checker->process->state != STATE_EXITED) return; /* it has no end */
  enum outcome outcome = judge(value, (struct bounds){limit, limit, limit});
  struct buffer text = {.arena = arena};
  struct page page = {&text};
  page_heading(&page, "%s: %s %s %s%s; the budget is %s.", verdict_word(outcome),
               subject(checker, space->name), figure == FIGURE_OWN_PEAK ? "peaked at" : "held",
               bounds_text(arena, value, limit),
               figure == FIGURE_LIVE      ? " at the end"
               : figure == FIGURE_AT_PEAK ? " at the peak"
                                          : "",
               verdict_size_text(arena, limit, outcome == OVER ? value.low : value.high));
  if (outcome == UNSURE) explain_doubt(&page, measure, figure == FIGURE_OWN_PEAK);
  if (outcome == OVER && checker->budgets->op && figure == FIGURE_OWN_PEAK) {
    blame_own_peaks(checker, &page, space);
  } else if (outcome == OVER) {
    blame(checker, &page, NULL, space, figure == FIGURE_LIVE ? FIGURE_LIVE : FIGURE_AT_PEAK);
  }
  if (outcome == WITHIN && figure == FIGURE_LIVE && checker->budgets->held_bytes < 0)
    point_to_held(checker, &page, space, limit);
  verdict_add(checker->verdict, arena_printf(arena, "%s %s", figure_names[figure], space->name),
              outcome, (double)value.best, text.text);
}

static void check_held(const struct checker *checker, const struct report_space *space) {
  int64_t limit = checker->budgets->held_bytes;
  if (limit < 0) return;
  struct arena *arena = checker->scratch;
  if (space->before_teardown_bytes < 0) {
    /* Any other ending is a doubt of its own. */
    if (checker->process->state == STATE_EXITED)
      verdict_doubt(checker->verdict, "held unmeasured",
                    "%s was not measured before teardown; --max-live judges what was left after.",
                    subject(checker, space->name));
    return;
  }
  struct report_space held = report_before_teardown(arena, space);
  int64_t bytes = measure_of(arena, &held, checker->budgets->op).live.best;
  enum outcome outcome = bytes > limit ? OVER : WITHIN;
  struct buffer text = {.arena = arena};
  struct page page = {&text};
  page_heading(&page, "%s: %s held %s when the work ended; the budget is %s.",
               verdict_word(outcome), subject(checker, space->name),
               verdict_size_text(arena, bytes, limit), verdict_size_text(arena, limit, bytes));
  if (outcome == OVER) {
    blame(checker, &page, NULL, &held, FIGURE_LIVE);
  } else if (!checker->budgets->op && space->last_fall_bytes > limit - bytes) {
    page_line(&page,
              "That leaves out %s that was freed just before, as the locals of a main function "
              "are. --max-growth and --max-peak see those.",
              number_bytes(space->last_fall_bytes).text);
  }
  verdict_add(checker->verdict, arena_printf(arena, "held %s", space->name), outcome, (double)bytes,
              text.text);
}

/* The baseline's highest in this space: among the processes of the same rank, if it has any. */
static const struct reference *find_reference(const struct checker *checker, const char *space) {
  const struct reference *best = NULL;
  int64_t rank = checker->process->rank;
  for (size_t i = 0; i < checker->reference_count; i++) {
    struct reference *at = &checker->references[i];
    if (strcmp(at->space, space) != 0) continue;
    at->in_run = true;
    int order = best ? COMPARE(at->process->rank == rank, best->process->rank == rank) : 1;
    if (order > 0 || (!order && at->measure.peak.best > best->measure.peak.best)) best = at;
  }
  return best;
}

static int64_t allow(const struct budgets *budgets, int64_t bytes) {
  /* The thousandth of a byte undoes rounding down in binary, as of 0.29 x 100. */
  double room = (double)bytes * budgets->tolerance + 1e-3 + (double)budgets->tolerance_bytes;
  return room + (double)bytes < 9e18 ? bytes + (int64_t)room : INT64_MAX;
}

static bool is_same_process(const struct report_process *a, const struct report_process *b) {
  return a->pid == b->pid && a->start_unix_ns == b->start_unix_ns && strcmp(a->host, b->host) == 0;
}

static void check_baseline(const struct checker *checker, const struct report_space *space,
                           const struct measure *measure) {
  struct arena *arena = checker->scratch;
  const struct budgets *budgets = checker->budgets;
  const struct reference *reference = find_reference(checker, space->name);
  struct measure old = reference ? reference->measure : (struct measure){0};
  /* The bounds on a joint peak are too wide to compare; what was held at the peak can be summed. */
  bool joint = old.row_count > 1 || measure->row_count > 1;
  struct bounds value = joint ? measure->at_peak : measure->peak;
  struct bounds base = joint ? old.at_peak : old.peak;
  struct bounds limit = {allow(budgets, base.low), allow(budgets, base.best),
                         allow(budgets, base.high)};
  /* One measurement has the same error on both sides. */
  if (reference && is_same_process(reference->process, checker->process) &&
      value.best == base.best) {
    value.low = value.high = value.best;
    limit.low = limit.high = limit.best;
  }
  enum outcome outcome = judge(value, limit);
  struct buffer text = {.arena = arena};
  struct page page = {&text};
  page_heading(&page, "%s: %s %s %s%s; the baseline%s allows %s.", verdict_word(outcome),
               subject(checker, space->name), joint ? "held" : "peaked at",
               bounds_text(arena, value, limit.best), joint ? " at the peak" : "",
               reference ? arena_printf(arena, " of %s", number_bytes(base.best).text)
                         : ", which has no such space,",
               bounds_text(arena, limit, value.best));
  if (outcome == UNSURE) {
    explain_doubt(&page, measure, false);
    page_line(&page, "A --tolerance of %s also covers the error of both runs.",
              number_bytes(value.high - value.best + base.best - base.low).text);
  }
  if (outcome == OVER && (!budgets->op || joint))
    blame(checker, &page,
          reference ? report_find_space(load_whole(arena, reference->process), space->name) : NULL,
          space, FIGURE_AT_PEAK);
  verdict_add(checker->verdict, arena_printf(arena, "baseline %s", space->name), outcome,
              (double)value.best - (double)limit.best, text.text);
}

/* An op that ran and allocated nothing exists, and is within any budget. One that allocated only
 * in another space than the chosen one is more likely a mistake in the choice. */
static bool ran_empty(struct arena *arena, const struct report_process *process, const char *op) {
  for (size_t i = 0; op && i < process->space_count; i++)
    if (measure_narrow(arena, &process->spaces[i], op).op_count) return false;
  for (size_t i = 0; op && i < process->timing_count; i++)
    if (measure_matches(arena, op, process->timings[i].path, NULL)) return true;
  return false;
}

/* Whether `op` takes in `path` only through an operator in it, and not through its layer. */
static bool needs_operator(struct arena *arena, const char *op, struct report_path path) {
  struct report_path layer = report_without_operators(path);
  return layer.depth < path.depth && measure_matches(arena, op, path, NULL) &&
         !(layer.depth && measure_matches(arena, op, layer, NULL));
}

/* An operator that was not followed in some passes may have used any amount more. */
static void doubt_unnamed(const struct checker *checker, struct arena *arena,
                          const struct report_process *process, const char *side) {
  const struct budgets *budgets = checker->budgets;
  if (!budgets->op || !report_unnamed_passes(process)) return;
  bool is_partial = false;
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++) {
    if (!report_has_small_blocks(space) || !covers(budgets, space->name, false)) continue;
    for (size_t i = 0; i < space->op_count && !is_partial; i++)
      is_partial = needs_operator(arena, budgets->op, space->ops[i].path);
    for (size_t i = 0; i < process->timing_count && !is_partial; i++)
      is_partial = needs_operator(arena, budgets->op, process->timings[i].path);
  }
  if (is_partial)
    verdict_doubt(checker->verdict, arena_printf(checker->verdict->arena, "%sunnamed", side),
                  "%s%s did not follow operators in %s calls of its model, so %s may have used "
                  "more. Run it with MEMSPY_BUDGET=unlimited, or name a layer.",
                  side, process_name(arena, process),
                  number_count(report_unnamed_passes(process)).text, budgets->op);
}

static unsigned needs_of(const struct budgets *budgets) {
  bool is_rss_alone = budgets->peak_bytes < 0 && budgets->at_peak_bytes < 0 &&
                      budgets->live_bytes < 0 && budgets->held_bytes < 0 &&
                      !growth_has_budget(growth_of(budgets)) && !budgets->baseline;
  if (is_rss_alone) return budgets->of_chosen_processes ? 0 : NEEDS_ALL_PROCESSES;
  bool only_heap =
      budgets->space ? strcmp(budgets->space, "heap") == 0
                     : !budgets->op && !budgets->baseline && !growth_has_budget(growth_of(budgets));
  return NEEDS_TOTALS | (covers(budgets, "heap", true) ? NEEDS_HEAP : 0) |
         (budgets->op ? NEEDS_OPS : 0) | (only_heap ? 0 : NEEDS_ALL_SPACES) |
         (budgets->of_chosen_processes ? 0 : NEEDS_ALL_PROCESSES);
}

static void check_process(struct checker *checker) {
  const struct budgets *budgets = checker->budgets;
  const struct report_process *process = checker->process;
  verdict_doubt_losses(checker->verdict, process, "", needs_of(budgets));
  doubt_unnamed(checker, checker->scratch, process, "");
  if (budgets->rss_bytes >= 0)
    check_peak_rss(checker->verdict, checker->scratch, process, budgets->rss_bytes);
  bool op_ran = ran_empty(checker->scratch, process, budgets->op);
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    if (!covers(budgets, space->name, false) || !(space->op_count || space->peak_bytes)) continue;
    struct measure measure = measure_of(checker->scratch, space, budgets->op);
    if (!measure.row_count && !(op_ran && (budgets->space || i == 0))) continue;
    checker->found_op = true;
    if (covers(budgets, space->name, true) && (budgets->space || space->kind != SPACE_SAMPLED)) {
      check_size(checker, space, &measure, FIGURE_OWN_PEAK, budgets->peak_bytes);
      check_size(checker, space, &measure, FIGURE_AT_PEAK, budgets->at_peak_bytes);
      check_size(checker, space, &measure, FIGURE_LIVE, budgets->live_bytes);
      check_held(checker, space);
    }
    if (checker->reference_count && is_comparable(budgets, space))
      check_baseline(checker, space, &measure);
    growth_check_space(checker->verdict, checker->scratch, growth_of(budgets), process, space->name,
                       subject(checker, space->name));
  }
  if (!budgets->space)
    growth_check_space(checker->verdict, checker->scratch, growth_of(budgets), process, REPORT_RSS,
                       subject(checker, "RSS"));
}

/* Leaves no references if the baseline is unfit to compare with. */
static void read_baseline(struct checker *checker) {
  struct verdict *verdict = checker->verdict;
  const struct budgets *budgets = checker->budgets;
  size_t doubts = verdict->count;
  verdict_doubt_endings(verdict, budgets->baseline, "the baseline's ", false);
  for (size_t i = 0; i < budgets->baseline->process_count; i++) {
    struct arena scratch = cli_arena();
    struct report_process *kept = &budgets->baseline->processes[i];
    const struct report_process *process = load_whole(&scratch, kept);
    verdict_doubt_losses(verdict, process, "the baseline's ", needs_of(budgets));
    doubt_unnamed(checker, &scratch, process, "the baseline's ");
    bool op_ran = ran_empty(&scratch, process, budgets->op);
    for (size_t j = 0; j < process->space_count; j++) {
      const struct report_space *space = &process->spaces[j];
      struct measure measure = measure_of(&scratch, space, budgets->op);
      if (covers(budgets, space->name, false) && is_comparable(budgets, space) &&
          space->peak_bytes && (measure.row_count || op_ran))
        *ARENA_APPEND(verdict->arena, checker->references, checker->reference_count) =
            (struct reference){kept, arena_printf(verdict->arena, "%s", space->name), space->source,
                               measure};
    }
    arena_free(&scratch);
  }
  if (!checker->reference_count)
    verdict_doubt(verdict, "baseline", "the baseline has no figures for %s.",
                  budgets->op      ? budgets->op
                  : budgets->space ? budgets->space
                                   : "any space");
  if (verdict->count > doubts) checker->reference_count = 0;
}

/* If the run lacks a space of the baseline, memspy more likely missed it than the program stopped
 * using it. The mmap space is the exception: it exists only once something is mapped. */
static void doubt_vanished(const struct checker *checker) {
  for (size_t i = 0; i < checker->reference_count && !checker->budgets->op; i++) {
    const struct reference *at = &checker->references[i];
    if (!at->in_run && at->source != SOURCE_MMAP)
      verdict_doubt(checker->verdict, at->space,
                    "the baseline has %s and the run does not. Save a new baseline, or choose a "
                    "--space.",
                    at->space);
  }
}

void budgets_check(struct verdict *verdict, const struct budgets *budgets,
                   const struct report *run) {
  struct checker checker = {verdict, budgets, .many_processes = run->process_count > 1};
  if (budgets->baseline) read_baseline(&checker);
  struct ranks ranks = ranks_find(verdict->arena, run);
  struct report_process *largest = process_leading(run);
  for (size_t i = 0; i < run->process_count; i++) {
    struct arena scratch = cli_arena();
    checker.scratch = &scratch;
    checker.process = load_whole(&scratch, &run->processes[i]);
    check_process(&checker);
    /* Launchers and helpers take no steps. The processes that do the work must be judged. */
    if (&run->processes[i] == (ranks.count ? ranks_main(&ranks, checker.process->rank) : largest))
      growth_doubt(verdict, growth_of(budgets), checker.process);
    arena_free(&scratch);
  }
  if (checker.found_op) {
    doubt_vanished(&checker);
  } else if (budgets->op) {
    verdict_doubt(verdict, "op",
                  "the run has no op %s%s%s; memspy report --tree shows their names.", budgets->op,
                  budgets->space ? " in " : "", budgets->space ? budgets->space : "");
  }
}
