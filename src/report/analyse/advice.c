#include "report/analyse/advice.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "report/model/failure.h"

enum {
  MIN_ALLOCS = 1000,
  MIN_LIVE_BYTES = 1 << 20,
  MANY_BLOCKS = 10000,
  SMALL_BLOCK_BYTES = 1024,
  MAX_SUBJECTS = 5,
};
static const double enough_freed = 0.8;

static void advise_on_failures(struct arena *arena, struct report_process *process,
                               const struct report_space *space) {
  if (!space->last_failure_op) return;
  /* This sentence gives none of the row's own figures, so it can name the op as the table does,
   * without helpers. */
  struct report_op failed = *space->last_failure_op;
  failed.path = report_without_helpers(failed.path);
  struct buffer text = {.arena = arena};
  if (space->failures > 1) {
    buffer_printf(&text, "%s allocations failed in %s. The last one",
                  number_count(space->failures).text, space->name);
  } else {
    buffer_printf(&text, "An allocation failed in %s. It", space->name);
  }
  buffer_printf(&text, " asked for %s%s, in %s.",
                space->last_failure_bytes == INT64_MAX ? "over " : "",
                number_bytes(space->last_failure_bytes).text, report_op_label(arena, &failed));
  if (space->last_failure_bytes > space->peak_bytes) {
    buffer_printf(&text, " That is more than all that was ever live (%s): check that size first.",
                  number_bytes(space->peak_bytes).text);
  } else if (space->failure && space->failure->holder_count) {
    const struct report_holder *largest = space->failure->holders;
    buffer_printf(&text, " Of the %s live then, %s held the most, %s.",
                  number_bytes(space->failure->live_bytes).text,
                  report_op_label(arena, largest->op), number_bytes(largest->bytes).text);
  } else { /* the heap's holders are not recorded at a failure */
    buffer_printf(&text, " The largest holder at the peak of %s was %s, with %s.",
                  number_bytes(space->peak_bytes).text, report_op_label(arena, space->ops),
                  number_bytes(space->ops->at_peak_bytes).text);
  }
  report_advise(arena, process, "allocation_failed", "%s", text.text);
}

static bool is_sizeable(const struct report_op *op) {
  return op->allocs >= MIN_ALLOCS && op->live_bytes >= MIN_LIVE_BYTES;
}

/* Returns whether it had anything to say. */
static bool advise_on_blocks(struct arena *arena, struct report_process *process,
                             const char *subject, const struct report_op *op) {
  size_t before = process->advice_count;
  struct number live = number_bytes(op->live_bytes);
  int64_t mean = report_mean(op->live_bytes, op->live_blocks);
  double freed = report_ratio(op->frees, op->allocs);
  if (op->live_blocks > MANY_BLOCKS)
    report_advise(arena, process, "many_blocks",
                  "%s holds %s in %s live blocks. Fewer, larger blocks would fragment less.",
                  subject, live.text, number_count(op->live_blocks).text);
  if (mean < SMALL_BLOCK_BYTES)
    report_advise(arena, process, "small_blocks",
                  "%s holds %s in blocks that average %s. An array or an arena would save the "
                  "overhead of each.",
                  subject, live.text, number_bytes(mean).text);
  if (freed < enough_freed)
    report_advise(arena, process, "few_freed",
                  "%s freed %s of its %s allocations and still holds %s. Unless it is meant to "
                  "keep them, that is a leak.",
                  subject, number_count(op->frees).text, number_count(op->allocs).text, live.text);
  return process->advice_count > before;
}

/* An op that allocated only before the first of several steps was loading the model. */
static bool is_setup(const struct report_process *process, const struct report_op *op) {
  return op->startup || (process->steps > 1 && !op->after_first_step);
}

/* The user does not choose how a framework's layers, operators and compiled regions allocate. */
static bool is_inside_framework(struct report_path path) {
  for (size_t at = 0; at < path.depth; at++)
    if (report_kind_at(path, at) != TAG_USER || (path.roles && path.roles[at])) return true;
  return false;
}

static int by_live_bytes(const void *a, const void *b) {
  const struct report_op *first = a, *second = b;
  return COMPARE(second->live_bytes, first->live_bytes);
}

static void advise_on_space(struct arena *arena, struct report_process *process,
                            const struct report_space *space) {
  if (space->kind == SPACE_SAMPLED) return; /* this advice rests on counts of blocks */
  struct report_op *suspects = NULL, whole = {0};
  size_t suspect_count = 0, named = 0;
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    if (is_setup(process, op) || is_inside_framework(op->path)) continue;
    if (op->path.depth && is_sizeable(op)) *ARENA_APPEND(arena, suspects, suspect_count) = *op;
    whole.allocs += op->allocs;
    whole.frees += op->frees;
    whole.live_bytes += op->live_bytes;
    whole.live_blocks += op->live_blocks;
  }
  arena_sort(arena, suspects, suspect_count, sizeof *suspects, by_live_bytes);
  bool is_heap = space->source == SOURCE_MALLOC;
  for (size_t i = 0; i < suspect_count && named < MAX_SUBJECTS; i++) {
    const char *label = report_op_label(arena, &suspects[i]);
    if (!is_heap) label = arena_printf(arena, "%s, in %s,", label, space->name);
    named += advise_on_blocks(arena, process, label, &suspects[i]);
  }
  if (!named && space->kind == SPACE_POOL && is_sizeable(&whole))
    advise_on_blocks(arena, process, space->name, &whole);
}

void advice_give(struct arena *arena, struct report_process *process) {
  for (size_t i = 0; i < process->space_count; i++)
    advise_on_failures(arena, process, &process->spaces[i]);
  for (size_t i = 0; i < process->space_count; i++)
    advise_on_space(arena, process, &process->spaces[i]);
}
