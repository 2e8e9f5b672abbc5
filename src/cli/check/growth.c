#include "cli/check/growth.h"

#include <string.h>

#include "base/number.h"
#include "cli/check/bounds.h"
#include "cli/show/ranks.h"
#include "cli/show/rows.h"

enum { BLAMED = 5 };

/* What grows in one space, in one unit. Rates add up. */
struct sum {
  bool by_step;
  int64_t rate;
  struct page_table table;
};

static const char *unit_name(bool by_step) { return by_step ? "step" : "second"; }

/* Negative if no budget has that unit. */
static int64_t limit_in(struct growth_budget budget, bool by_step) {
  return by_step ? budget.bytes_per_step : budget.bytes_per_second;
}

static void add(struct sum *sum, const char *label, int64_t rate, int64_t grown_bytes,
                const char *line) {
  sum->rate = saturated_sum(sum->rate, GREATER(rate, 1));
  if (sum->table.row_count <= BLAMED)
    PAGE_ROW(&sum->table, label, number_bytes(GREATER(rate, 0)).text,
             grown_bytes < 0 ? "" : number_bytes(grown_bytes).text, line);
}

static const char *leak_label(struct arena *arena, const struct report_leak *leak) {
  if (!leak->path.depth || leak->is_spread) return report_leak_label(arena, leak);
  return row_short_label(arena, &(struct report_op){.path = leak->path});
}

/* Empty where the label has it already. */
static const char *leak_line(struct arena *arena, const struct report_leak *leak) {
  bool is_apart = leak->file && leak->line >= 0 && leak->path.depth && !leak->is_spread;
  return is_apart ? arena_printf(arena, "at %s", report_leak_label(arena, leak)) : "";
}

/* A leak may cross spaces and ops. So a budget for one of those goes by `growth`, as a capture
 * without leaks does, and takes from `leaks` only those that `growth` has no unit for. */
static void add_up(struct arena *arena, struct sum *sum, struct growth_budget budget,
                   const struct report_process *process, const char *space) {
  bool by_ops = (!process->leaks || budget.space || budget.op) &&
                strcmp(process->growth_unit, unit_name(sum->by_step)) == 0;
  for (size_t i = 0; by_ops && i < process->growth_count; i++) {
    const struct report_growth *at = &process->growth[i];
    struct report_op op = {.path = at->path, .library = at->library};
    if (strcmp(at->space, space) == 0 && measure_matches(arena, budget.op, op.path, op.library))
      add(sum, op.path.depth || op.library ? row_short_label(arena, &op) : "(many ops)",
          report_growth_rate(at), at->grown_bytes, "");
  }
  if (by_ops || !process->leaks) return;
  for (size_t i = 0; i < process->leak_count; i++) {
    const struct report_leak *at = &process->leaks[i];
    if ((at->bytes_per_step >= 0) == sum->by_step && strcmp(at->space, space) == 0 &&
        measure_matches(arena, budget.op, at->path, at->library))
      add(sum, leak_label(arena, at), sum->by_step ? at->bytes_per_step : at->bytes_per_second,
          at->grown_bytes, leak_line(arena, at));
  }
}

static void check_in_unit(struct verdict *verdict, struct arena *arena, struct growth_budget budget,
                          const struct report_process *process, const char *space,
                          const char *subject, bool by_step) {
  struct buffer text = {.arena = arena};
  struct page page = {&text};
  struct sum sum = {by_step, .table = {.page = &page}};
  const char *unit = unit_name(by_step);
  PAGE_ROW(&sum.table, "Growing", arena_printf(arena, "each %s", unit), "so far", "");
  add_up(arena, &sum, budget, process, space);
  int64_t limit = limit_in(budget, by_step);
  bool is_clear = limit >= 0 && !process->growth_doubt && strcmp(process->growth_unit, unit) == 0;
  if (!sum.rate && (!is_clear || strcmp(space, REPORT_RSS) == 0 ||
                    (process->leak_count && !budget.space && !budget.op)))
    return;

  enum outcome outcome = limit < 0 ? UNSURE : sum.rate > limit ? OVER : WITHIN;
  const char *lead = arena_printf(arena, "%s: %s", verdict_word(outcome), subject);
  if (!sum.rate) {
    page_heading(&page, "%s shows no steady growth.", lead);
  } else if (limit < 0) {
    page_heading(&page, "%s grows by %s each %s; no budget has that unit.", lead,
                 number_bytes(sum.rate).text, unit);
  } else {
    page_heading(&page, "%s grows by %s each %s; the budget is %s.", lead,
                 verdict_size_text(arena, sum.rate, limit), unit,
                 verdict_size_text(arena, limit, sum.rate));
  }
  if (outcome == OVER) page_write_table(&sum.table);
  verdict_add(verdict, arena_printf(arena, "growth %s %s", unit, space), outcome, (double)sum.rate,
              text.text);
}

bool growth_has_budget(struct growth_budget budget) {
  return budget.bytes_per_step >= 0 || budget.bytes_per_second >= 0;
}

void growth_check_space(struct verdict *verdict, struct arena *scratch, struct growth_budget budget,
                        const struct report_process *process, const char *space,
                        const char *subject) {
  if (!growth_has_budget(budget) || !process->growth_unit) return;
  check_in_unit(verdict, scratch, budget, process, space, subject, true);
  check_in_unit(verdict, scratch, budget, process, space, subject, false);
}

void growth_doubt(struct verdict *verdict, struct growth_budget budget,
                  const struct report_process *process) {
  if (!growth_has_budget(budget)) return;
  const char *name = process_name(verdict->arena, process), *unit = process->growth_unit;
  if (process->growth_doubt) {
    verdict_doubt(verdict, "growth", "%s may be leaking. %s", name, process->growth_doubt);
  } else if (!unit) {
    verdict_doubt(verdict, "growth", "%s ran too few steps, or too briefly, to judge growth.",
                  name);
  } else if (limit_in(budget, strcmp(unit, "step") == 0) < 0) {
    verdict_doubt(verdict, "growth unit",
                  "the growth of %s is measured by the %s; give a budget such as --max-growth "
                  "1M/%s.",
                  name, unit, unit);
  }
}
