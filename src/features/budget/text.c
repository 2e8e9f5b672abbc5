#include "base/number.h"
#include "features/budget/model.h"
#include "features/budget/section.h"
#include "report/render/page.h"

#define CHORE_MISSING(constant, name, missing) missing,
static const char *const missing_words[CHORE_COUNT] = {EACH_CHORE(CHORE_MISSING)};

enum { SHOWN_CHORES = 4 };

static const char *limit_text(struct arena *arena, double share) {
  if (share >= 1) return "no limit";
  char *digits = arena_printf(arena, "%s", number_fixed(share * 100, 4).text), *end = digits;
  for (char *at = digits; *at; at++)
    if (*at != '0') end = at + (*at != '.');
  return arena_printf(arena, "a budget of %.*s%% of the run", (int)(end - digits), digits);
}

void budget_write_text(struct page *page, const struct report_process *process) {
  const struct report_budget *budget = process->budget;
  if (!budget || !budget->chore_count) return;
  struct arena *arena = page->out->arena;
  struct buffer spent = {.arena = arena}, missing = {.arena = arena};
  for (size_t i = 0; i < budget->chore_count; i++) {
    const struct report_chore *chore = &budget->chores[i];
    if (i < SHOWN_CHORES)
      buffer_printf(&spent, "%s%s %s", i ? ", " : "", budget_chore_names[chore->work],
                    number_time(chore->spent_ns).text);
    if (chore->left_out)
      buffer_printf(&missing, "%s%s", missing.length ? "; " : "", missing_words[chore->work]);
  }
  page_heading(page, "Optional work took %s, with %s", number_time(budget->spent_ns).text,
               limit_text(arena, budget->share));
  page_line(page, "Costliest: %s", spent.text);
  if (missing.length)
    page_line(page, "Left out: %s. MEMSPY_BUDGET=unlimited leaves nothing out.", missing.text);
}
