#include "cli/show/since.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/show/ranks.h"
#include "cli/show/rows.h"
#include "report/model/place.h"

enum { MIN_ROW_BYTES = 16 << 10 };

static const char stacks[] =
    "stacks"; /* stands for a space; its rows count THREAD_WEIGHT a thread */

/* "90", "1.5 min" or "1h30m". Negative if it is no time. */
static double read_seconds(const char *text) {
  static const struct {
    const char *names;
    double seconds;
  } units[] = {{"  s sec secs second seconds ", 1},
               {" ms ", 0.001},
               {" m min mins minute minutes ", 60},
               {" h hr hour hours ", 3600},
               {" d day days ", 86400}};
  double sum = 0;
  do {
    char *unit, word[16];
    double number = strtod(text, &unit);
    if (unit == text || !(number >= 0)) return -1;
    unit += strspn(unit, " ");
    size_t length = strcspn(unit, " 0123456789."), at = 0;
    (void)snprintf(word, sizeof word, " %.*s ", (int)LESSER(length, sizeof word - 3), unit);
    while (at < COUNT_OF(units) && !strcasestr(units[at].names, word)) at++;
    if (at == COUNT_OF(units) || (!length && (*unit || sum > 0))) return -1;
    sum += number * units[at].seconds;
    text = unit + length + strspn(unit + length, " ");
  } while (*text);
  return sum;
}

struct since since_read(struct arena *arena, const char *text) {
  const char *rest = text + strspn(text, " ");
  if (strncasecmp(rest, "step", strlen("step")) == 0) {
    rest += strlen("step");
    int64_t step = choice_number("--since step:N", rest + strspn(rest, ":= "), 0);
    return (struct since){WORK_STEPS, step,
                          arena_printf(arena, "step %s", number_count(step).text)};
  }
  double seconds = read_seconds(rest);
  if (seconds < 0 || seconds > 1e9)
    cli_fail(
        "--since takes a time from the start, such as 90s or 10m, or a step, such as step:200; not "
        "\"%s\"",
        text);
  int64_t ns = (int64_t)(seconds * 1e9);
  return (struct since){WORK_WALL_NS, ns, arena_printf(arena, "%s", number_time(ns).text)};
}

struct window {
  const struct looks *looks;
  struct since since;
  size_t first, last; /* the first look that is not before the moment, and the one to compare */
};

/* The moment usually falls between two looks. A part that rises on after them is taken to have done
 * so from that moment; anything else that came between them may have come before it. */
static int64_t gain_of(const struct window *window, const struct report_part *part) {
  const struct work *at = window->looks->at + window->first;
  const int64_t *bytes = part->bytes + window->first;
  enum work_clock clock = window->since.clock;
  int64_t gain = part->bytes[window->last] - *bytes, next = at[1].on[clock] - at->on[clock];
  if (!window->first || window->first == window->last || !next) return gain;
  double missed =
      (double)(bytes[1] - *bytes) * (double)(at->on[clock] - window->since.reading) / (double)next;
  return gain + not_below_zero((int64_t)LESSER(missed, (double)(*bytes - bytes[-1])));
}

/* A program that has ended may have freed its data just before. */
static size_t last_before_teardown(const struct report_process *process,
                                   const struct report_history *history) {
  int64_t totals[MAX_LOOKS] = {0};
  for (const struct report_part *at = history->parts;
       at && at < history->parts + history->part_count; at++)
    for (size_t i = 0; report_part_is_exact(at) && i < MAX_LOOKS; i++) totals[i] += at->bytes[i];
  const struct work *at = history->looks.at;
  size_t final = history->looks.count - 1, last = final;
  while (process->state == STATE_EXITED && last && totals[last - 1] > totals[last] &&
         (at[final].on[WORK_WALL_NS] - at[last].on[WORK_WALL_NS]) * 10 < at[final].on[WORK_WALL_NS])
    last--;
  return last;
}

static void add_row(struct arena *arena, struct since_rows *rows, const struct report_part *part,
                    int64_t bytes) {
  const char *label = part->site & SITE_IMPORT ? "(imports)"
                      : part->place            ? report_place_label(arena, part->place)
                      : part->op               ? row_short_label(arena, part->op)
                                               : "(small ops)";
  bool is_estimate = site_is_sampled(part->site) || part->space->kind == SPACE_SAMPLED;
  *ARENA_APPEND(arena, rows->items, rows->count) =
      (struct since_row){label, part->space->name, bytes, is_estimate};
}

/* The rest of a row is exact, and its samples say which lines gained it. */
static void add_rest(struct arena *arena, struct since_rows *rows,
                     const struct report_history *history, const struct window *window,
                     const struct report_part *rest) {
  int64_t bytes = gain_of(window, rest), sampled = 0;
  const struct report_part *end = history->parts + history->part_count;
  for (const struct report_part *at = history->parts; bytes > 0 && at < end; at++)
    if (at->op == rest->op && site_is_sampled(at->site))
      sampled += not_below_zero(gain_of(window, at));
  if (!sampled) add_row(arena, rows, rest, bytes);
  for (const struct report_part *at = history->parts; sampled && at < end; at++)
    if (at->op == rest->op && site_is_sampled(at->site))
      add_row(
          arena, rows, at,
          (int64_t)((double)bytes * report_ratio(not_below_zero(gain_of(window, at)), sampled)));
}

static int by_name(const void *a, const void *b) {
  const struct since_row *first = a, *second = b;
  return first->space != second->space ? strcmp(first->space, second->space)
                                       : strcmp(first->label, second->label);
}

static int by_bytes(const void *a, const void *b) {
  return COMPARE(((const struct since_row *)b)->bytes, ((const struct since_row *)a)->bytes);
}

static void merge_rows(struct arena *arena, struct since_rows *rows) {
  arena_sort(arena, rows->items, rows->count, sizeof *rows->items, by_name);
  size_t count = 0;
  for (size_t i = 0; i < rows->count; i++) {
    struct since_row row = rows->items[i];
    if (count && by_name(&rows->items[count - 1], &row) == 0) {
      struct since_row earlier = rows->items[--count];
      if (earlier.bytes > row.bytes) row.is_estimate = earlier.is_estimate;
      row.bytes += earlier.bytes;
    }
    rows->items[count++] = row;
  }
  arena_sort(arena, rows->items, count, sizeof *rows->items, by_bytes);
  while (count && rows->items[count - 1].bytes < MIN_ROW_BYTES) count--;
  rows->count = count;
}

struct since_rows since_find(struct arena *arena, const struct report_process *process,
                             struct since since) {
  const struct report_history *history = process->history;
  struct since_rows rows = {.summary =
                                "It has no history. --since needs its capture, not a JSON report."};
  if (!history) return rows;
  struct window window = {&history->looks, since};
  while (window.first < history->looks.count &&
         history->looks.at[window.first].on[since.clock] < since.reading)
    window.first++;
  bool has_reached = since.clock == WORK_STEPS
                         ? process->steps >= since.reading
                         : process->duration_ns < 0 || process->duration_ns >= since.reading;
  rows.summary = arena_printf(
      arena, has_reached ? "Nothing was seen to grow since %s." : "It has not reached %s.",
      since.text);
  if (window.first == history->looks.count) return rows;
  window.last = GREATER(last_before_teardown(process, history), window.first);
  int64_t rss_bytes = REPORT_UNMEASURED;
  for (const struct report_part *at = history->parts;
       at && at < history->parts + history->part_count; at++) {
    if (at->kind == HELD_RESIDENT) rss_bytes = not_below_zero(gain_of(&window, at));
    if (at->kind == HELD_IN_THREADS && at->place)
      *ARENA_APPEND(arena, rows.items, rows.count) =
          (struct since_row){report_place_label(arena, at->place), stacks, gain_of(&window, at)};
    if (!report_part_is_exact(at) || at->site & SITE_FOR_POOL) continue;
    if (at->kind == HELD_BY_ROW) {
      add_rest(arena, &rows, history, &window, at);
    } else {
      add_row(arena, &rows, at, gain_of(&window, at));
    }
  }
  merge_rows(arena, &rows);
  if (rows.count) rows.summary = arena_printf(arena, "What grew since %s.", since.text);
  if (rss_bytes >= 0)
    rows.summary = arena_printf(arena, "%s The RSS that no file backs gained %s.", rows.summary,
                                number_bytes(rss_bytes).text);
  return rows;
}

const char *since_figure(struct arena *arena, const struct since_row *row) {
  if (row->space == stacks)
    return arena_printf(arena, "+%s threads", number_count(row->bytes / THREAD_WEIGHT).text);
  return arena_printf(arena, "%s+%s", row->is_estimate ? "~" : "", number_bytes(row->bytes).text);
}

void since_write(struct page *page, const struct report_process *process, struct since since) {
  struct arena *arena = page->out->arena;
  struct since_rows rows = since_find(arena, process, since);
  page_heading(page, "%s: %s", process_name(arena, process), rows.summary);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Made at", "space", "gained");
  for (size_t i = 0; i < LESSER(rows.count, page->top_rows); i++)
    PAGE_ROW(&table, rows.items[i].label, rows.items[i].space, since_figure(arena, &rows.items[i]));
  if (rows.count > page->top_rows) PAGE_ROW(&table, page_more(page, rows.count - page->top_rows));
  page_write_table(&table);
}
