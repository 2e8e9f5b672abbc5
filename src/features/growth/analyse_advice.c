/* Puts leaks and backlogs into words, and lists the leaks' bytes by space and op as `growth`. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/growth/analyse.h"
#include "features/keepers/analyse.h"
#include "report/model/place.h"

enum {
  MAX_ADVICE = 5,
  MAX_ROUTES = 3,
  SLIGHT_SHARE = 100,           /* less than this part of RSS, or of the largest leak, is slight */
  SMALL_CACHE_BYTES = 16 << 20, /* and so is a cache below this */
  MIN_BACKLOG_BYTES = 16 << 20,
  MIN_BACKLOG_BLOCKS = 100, /* a data loader has fewer batches in flight */
  MIN_DRAIN_SHARE = 5,      /* a fall that takes less of the time of its rise is a teardown */
};

static const char *ops_label(struct arena *arena, const struct report_leak *leak) {
  if (!leak->path.depth && !leak->library)
    return strcmp(leak->space, REPORT_RSS) ? leak->space : "The process";
  struct report_op op = {.path = report_without_helpers(leak->path), .library = leak->library};
  return arena_printf(arena, "%s%s", report_op_label(arena, &op),
                      leak->is_spread ? " and other ops" : "");
}

const char *report_leak_label(struct arena *arena, const struct report_leak *leak) {
  if (leak->file) return report_place_label(arena, &(struct report_place){leak->file, leak->line});
  if (leak->function && !leak->path.depth) return leak->function;
  return ops_label(arena, leak);
}

/* "6.0 MiB a step" */
static const char *rate_text(struct arena *arena, const struct report_process *process,
                             const struct report_leak *leak) {
  const char *unit = leak->bytes_per_step < 0                   ? "second"
                     : leak->after_last_step || !process->steps ? "batch"
                                                                : report_step_word(process);
  int64_t rate = leak->bytes_per_step < 0 ? leak->bytes_per_second : leak->bytes_per_step;
  return arena_printf(arena, "%s a %s%s", number_bytes(rate).text, unit,
                      leak->after_last_step ? " after the last step" : "");
}

static void write_what(struct buffer *text, const struct report_leak *leak, const char *label) {
  const struct report_part *part = leak->shares->part;
  if (leak->thread_count) {
    buffer_printf(text,
                  ", in the stacks of %s threads that it made. Each is still running, or has "
                  "ended and was never joined. Join or detach them, or use a pool.",
                  number_count(leak->thread_count).text);
  } else if (part->kind == HELD_IN_FILES) {
    buffer_puts(text,
                ", in written pages of the files that it maps privately. The kernel cannot "
                "drop those. Unmap each file when it is done with.");
  } else if (part->kind == HELD_RESIDENT) {
    buffer_puts(text,
                ", in memory that came from neither malloc nor mmap. Look for an allocator "
                "that makes its own system calls.");
  } else if (part->space->kind == SPACE_SAMPLED) {
    buffer_puts(text, ", in small objects (estimated).");
  } else if (part->space->source == SOURCE_SHARED) {
    buffer_puts(text, ", in shared memory, which lasts until it is both unmapped and unlinked.");
  } else if (part->space->source != SOURCE_MALLOC && strcmp(leak->space, label) != 0) {
    buffer_printf(text, ", in %s.", leak->space);
  } else {
    buffer_puts(text, ".");
  }
}

/* Whether a few routes have most of it. One that all routes share is told by its line. */
static bool is_told_by_routes(const struct report_leak *leak) {
  int64_t bytes = 0;
  for (size_t i = 0; i < LESSER(leak->route_count, MAX_ROUTES); i++)
    bytes = saturated_sum(bytes, leak->routes[i].grown_bytes);
  return leak->route_count && leak->route_count <= MAX_ROUTES && bytes >= leak->grown_bytes / 2;
}

/* "POST /search leaks 20 KiB a request, kept by server.AUDIT: 6.0 MiB so far, from server.py:21" */
static void write_routes(struct buffer *text, const struct report_leak *leak, const char *label) {
  for (size_t i = 0; i < leak->route_count; i++)
    buffer_printf(text, i ? " and %s %s" : "%s leaks %s a request", leak->routes[i].route,
                  number_bytes(leak->routes[i].bytes_per_request).text);
  if (leak->kept_by) buffer_printf(text, ", kept by %s", leak->kept_by);
  buffer_printf(text, ": %s%s so far", leak->shares->is_rough ? "about " : "",
                number_bytes(leak->grown_bytes).text);
  if (leak->file) buffer_printf(text, ", from %s", label);
}

static void write_keeper(struct buffer *text, const struct report_leak *leak) {
  const char *said = keepers_explain(text->arena, leak->keeper, leak->kept_by);
  bool has_rounds = leak->bytes_per_step >= 0 || leak->after_last_step;
  bool is_named = leak->kept_by && is_told_by_routes(leak);
  if (said && !is_named) buffer_printf(text, " %s", said);
  if (leak->remedy) {
    buffer_printf(text, " %s", leak->remedy);
  } else if (!said && has_rounds) {
    buffer_puts(text, " Look for what keeps it from one round to the next.");
  } else if (!has_rounds && leak->keeper != KEEPER_GARBAGE) {
    buffer_puts(text, " That is a leak unless the program was still loading.");
  }
}

static void advise(const struct analysis *analysis, struct report_leak *leak) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  if (leak->said) return;
  /* The advice on cycles has said it all. */
  for (size_t i = 0; leak->keeper == KEEPER_GARBAGE && i < process->advice_count; i++)
    if (strcmp(process->advice[i].id, "cycle_garbage") == 0) return;
  const char *label = report_leak_label(arena, leak);
  struct number grown = number_bytes(leak->grown_bytes);
  struct buffer text = {.arena = arena};
  if (leak->bound) {
    buffer_printf(&text, "A cache grows at %s, by %s so far: %s.", label, grown.text, leak->bound);
  } else if (is_told_by_routes(leak)) {
    write_routes(&text, leak, label);
  } else {
    buffer_printf(&text, "%s leaks %s, %s%s so far", label, rate_text(arena, process, leak),
                  leak->shares->is_rough ? "about " : "", grown.text);
    if (leak->path.depth && leak->file && leak->line >= 0 && !leak->is_spread)
      buffer_printf(&text, ", under %s", ops_label(arena, leak));
  }
  if (!leak->bound) write_what(&text, leak, label);
  if (!leak->bound && leak->shares->part->space) write_keeper(&text, leak);
  const struct report_space *space = leak->shares->part->space;
  bool is_on_device = space && report_is_on_device(space);
  int64_t whole = is_on_device ? space->peak_bytes : process->peak_rss_bytes;
  bool is_slight =
      leak->grown_bytes < GREATER(whole / SLIGHT_SHARE, leak->bound ? SMALL_CACHE_BYTES : 0);
  leak->said = text.text;
  (is_slight ? report_note : report_advise)(
      arena, process, leak->thread_count ? "unjoined_threads" : "growth", "%s", text.text);
}

/* A queue rises once, while some of its blocks are freed or another thread frees them. Then it
 * drains bit by bit, or is still rising at the end. A cache stays full until it is torn down. */
void growth_find_backlog(const struct judging *judging, struct group *line) {
  const struct report_part *part = *line->parts;
  const struct work *at = judging->history->looks.at;
  const int64_t *level = line->bytes;
  size_t foot = judging->phase.looks[0], top = foot, end = judging->history->looks.count - 1;
  for (size_t i = foot; i <= end; i++)
    if (level[i] > level[top]) top = i;
  int64_t bytes = level[top] - level[foot], low = level[foot] + bytes / 8, risen = 0, fall_ns = 0;
  if (!part->place || !part->space ||
      bytes < GREATER(MIN_BACKLOG_BYTES, part->space->peak_bytes / 5))
    return;
  while (level[foot + 1] <= low) foot++;
  for (size_t i = foot; i < end; i++) {
    risen += not_below_zero(level[i + 1] - level[i]);
    if (i > top && level[i] < level[top] - bytes / 8 && level[i + 1] < level[i] &&
        level[i + 1] > low)
      fall_ns += at[i + 1].on[WORK_WALL_NS] - at[i].on[WORK_WALL_NS];
  }
  bool drains = level[end] <= low &&
                fall_ns * MIN_DRAIN_SHARE > at[top].on[WORK_WALL_NS] - at[foot].on[WORK_WALL_NS];
  if (top < foot + MIN_LOOKS || risen > bytes + bytes / 2 ||
      (!drains && line->rise.finding != FINDING_LEAK))
    return;
  int64_t compiled = 0; /* a compiler's threads free each other's blocks too, but queue none */
  for (size_t i = 0; i < line->count; i++)
    if (growth_innermost_tag(line->parts[i], TAG_COMPILER))
      compiled += line->parts[i]->bytes[top] - line->parts[i]->bytes[foot];
  if (compiled > bytes / 2) return;
  struct report_site all = growth_add_up_sites(line);
  int64_t blocks = bytes / GREATER(report_mean(all.own_bytes, all.counted_blocks), 1);
  int signs = drains + (all.made_bytes > bytes + bytes / 8) + all.is_freed_elsewhere;
  if (!all.own_bytes || blocks < MIN_BACKLOG_BLOCKS || signs < 2) return;
  if (drains) line->rise.finding = FINDING_FLAT;
  report_advise(
      judging->analysis->arena, judging->analysis->process, "backlog",
      "%s%s blocks from %s, %s in all, waited at once%s. They are made faster than they are "
      "used. Bound the queue, so that its producer waits.",
      site_is_sampled(part->site) ? "About " : "", number_count(blocks).text,
      report_place_label(judging->analysis->arena, part->place), number_bytes(bytes).text,
      all.is_freed_elsewhere ? " for another thread to free them" : " to be freed later");
}

static int by_op_and_phase(const void *a, const void *b) {
  const struct leak_share *first = a, *second = b;
  int order = COMPARE(first->part->space, second->part->space);
  if (!order) order = COMPARE(first->climbs, second->climbs);
  if (!order && first->climbs) order = COMPARE(first->part->op, second->part->op);
  return order ? order : COMPARE(first->phase, second->phase);
}

static int by_rate(const void *a, const void *b) {
  return COMPARE(report_growth_rate(b), report_growth_rate(a));
}

/* `growth` has one unit, and an op once: the steps come first, and have the say. Ops that gained
 * only once are listed together, under the path that they have in common. */
static void list_growth(struct arena *arena, struct report_process *process) {
  struct leak_share *all = NULL;
  size_t count = 0;
  bool by_step = false;
  for (const struct report_leak *leak = process->leaks; leak < process->leaks + process->leak_count;
       leak++)
    for (size_t i = 0; i < leak->share_count; i++) {
      *ARENA_APPEND(arena, all, count) = leak->shares[i];
      by_step |= leak->shares[i].phase != BY_WORK;
    }
  arena_sort(arena, all, count, sizeof *all, by_op_and_phase);
  for (size_t first = 0, end = 0; first < count; first = end) {
    struct gain sum = {0};
    for (struct leak_share next; end < count; end++) {
      next = all[end];
      next.phase = all[first].phase;
      if (by_op_and_phase(&all[first], &next)) break;
      if (all[end].phase != next.phase) continue;
      sum.bytes = saturated_sum(sum.bytes, next.gain.bytes);
      sum.per_step =
          saturated_sum(sum.per_step, by_step ? next.gain.per_step : next.gain.per_second);
    }
    if (by_step && all[first].phase == BY_WORK) continue;
    struct report_leak named = {0};
    if (!all[first].climbs) growth_name_ops(&named, all + first, end - first);
    if (named.is_spread) named = (struct report_leak){0};
    const struct report_op *op = all[first].climbs ? all[first].part->op : NULL;
    *ARENA_APPEND(arena, process->growth, process->growth_count) = (struct report_growth){
        growth_space_name(all[first].part),         op ? op->path : named.path,
        op ? op->library : named.library,           by_step ? sum.per_step : REPORT_UNMEASURED,
        by_step ? REPORT_UNMEASURED : sum.per_step, sum.bytes};
    process->growth_unit = by_step ? "step" : "second";
  }
  arena_sort(arena, process->growth, process->growth_count, sizeof *process->growth, by_rate);
}

void growth_advise(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  list_growth(analysis->arena, process);
  /* Beside a large leak, the small ones are a distraction; JSON has them all. */
  for (size_t i = 0; i < LESSER(process->leak_count, MAX_ADVICE); i++)
    if (process->leaks[i].grown_bytes >= process->leaks->grown_bytes / SLIGHT_SHARE)
      advise(analysis, &process->leaks[i]);
  if (process->growth_doubt && !process->leak_count && process->steps)
    report_note(analysis->arena, process, "growth_unsure", "%s", process->growth_doubt);
}
