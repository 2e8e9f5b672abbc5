#include "cli/show/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "cli/load/load.h"
#include "cli/show/rows.h"

enum { MAX_SPACE_COLUMNS = 4, MAX_LISTED = 12, SPACE_NAME_COLUMNS = 14 };
/* An outlier is above the typical rank by a tenth, and by this much. */
#define MIN_EXCESS_BYTES (64 * KIB)

static int by_claim_to_lead(const struct report_process *a, const struct report_process *b) {
  int order = COMPARE(b->main, a->main);
  if (!order) order = COMPARE(a->forked, b->forked);
  return order ? order : COMPARE(report_peak_bytes(b), report_peak_bytes(a));
}

struct report_process *process_leading(const struct report *report) {
  struct report_process *best = report->processes;
  for (struct report_process *at = best; at < report->processes + report->process_count; at++)
    if (by_claim_to_lead(at, best) < 0) best = at;
  return best;
}

bool process_is_minor(const struct report_process *process) {
  return !process->outline_of && report_is_minor(process);
}

const char *process_name(struct arena *arena, const struct report_process *process) {
  return process->rank >= 0 ? arena_printf(arena, "rank %lld", (long long)process->rank)
                            : arena_printf(arena, "pid %lld", (long long)process->pid);
}

const char *process_state(const struct report_process *process) {
  bool unknown = process->state == STATE_RUNNING && process->duration_ns < 0;
  return unknown ? "unknown" : report_state_names[process->state];
}

/* Within a rank the main process comes first. */
static int by_job_and_rank(const void *a, const void *b) {
  const struct report_process *first = *(struct report_process *const *)a,
                              *second = *(struct report_process *const *)b;
  int order = strcmp(first->job, second->job);
  if (!order) order = COMPARE(first->rank, second->rank);
  return order ? order : by_claim_to_lead(first, second);
}

/* Nested launchers each number their children. The job is the one with the most ranks. */
struct ranks ranks_find(struct arena *arena, const struct report *report) {
  struct report_process **all = ARENA_NEW(arena, struct report_process *, report->process_count);
  size_t count = 0;
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].rank >= 0) all[count++] = &report->processes[i];
  arena_sort(arena, all, count, sizeof(struct report_process *), by_job_and_rank);

  struct ranks best = {0};
  for (size_t i = 0; i < count;) {
    const char *job = all[i]->job, *size = strrchr(job, '/');
    struct ranks ranks = {.mains = all + i, .expected = size ? strtoll(size + 1, NULL, 10) : 0};
    for (; i < count && strcmp(all[i]->job, job) == 0; i++)
      if (!ranks.count || ranks.mains[ranks.count - 1]->rank != all[i]->rank)
        ranks.mains[ranks.count++] = all[i];
    if (!best.count || ranks.count > best.count ||
        (ranks.count == best.count &&
         report_peak_bytes(*ranks.mains) > report_peak_bytes(*best.mains)))
      best = ranks;
  }
  return best;
}

struct report_process *ranks_main(const struct ranks *ranks, int64_t rank) {
  for (size_t i = 0; i < ranks->count; i++)
    if (ranks->mains[i]->rank == rank) return ranks->mains[i];
  return NULL;
}

const char *ranks_missing(struct arena *arena, const struct ranks *ranks) {
  struct buffer list = {.arena = arena};
  size_t listed = 0;
  long long from = 0;
  for (size_t i = 0; i <= ranks->count && listed <= MAX_LISTED; i++) {
    long long to = i < ranks->count ? ranks->mains[i]->rank : ranks->expected;
    if (from < to && from < ranks->expected) {
      if (listed++) buffer_puts(&list, ", ");
      buffer_printf(&list, to - from > 1 ? "%lld-%lld" : "%lld", from, to - 1);
      if (listed > MAX_LISTED) buffer_puts(&list, ", ...");
    }
    from = to + 1;
  }
  return list.text;
}

/* Each rank has a device of its own, so cuda:0 and cuda:1 are one kind of space, "cuda:N". */
static const char *kind_of(struct arena *arena, const struct report_space *space) {
  const char *name = space->name, *colon = strrchr(name, ':');
  bool on_device = report_is_on_device(space) && colon && colon[1] &&
                   !colon[1 + strspn(colon + 1, "0123456789")];
  return on_device ? arena_printf(arena, "%.*s:N", (int)(colon - name), name) : name;
}

struct kind {
  const char *name;
  const struct report_space **spaces; /* by rank: its largest of this kind, or NULL */
  int64_t peak_bytes;
};

static int64_t peak_of(const struct report_space *space) { return space ? space->peak_bytes : 0; }

static int by_kind_peak(const void *a, const void *b) {
  return COMPARE(((const struct kind *)b)->peak_bytes, ((const struct kind *)a)->peak_bytes);
}

static struct kind *find_kinds(struct arena *arena, const struct ranks *ranks, size_t *count) {
  struct kind *kinds = NULL;
  for (size_t rank = 0; rank < ranks->count; rank++) {
    for (size_t i = 0; i < ranks->mains[rank]->space_count; i++) {
      const struct report_space *space = &ranks->mains[rank]->spaces[i];
      if (!space->peak_bytes) continue;
      const char *name = kind_of(arena, space);
      size_t at = 0;
      while (at < *count && strcmp(kinds[at].name, name) != 0) at++;
      if (at == *count)
        *ARENA_APPEND(arena, kinds, *count) =
            (struct kind){name, ARENA_NEW(arena, const struct report_space *, ranks->count)};
      if (space->peak_bytes > peak_of(kinds[at].spaces[rank])) kinds[at].spaces[rank] = space;
      kinds[at].peak_bytes = GREATER(kinds[at].peak_bytes, space->peak_bytes);
    }
  }
  arena_sort(arena, kinds, *count, sizeof *kinds, by_kind_peak);
  return kinds;
}

static void write_table(struct page *page, const struct ranks *ranks, const struct kind *kinds,
                        size_t kind_count) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  size_t columns = LESSER(kind_count, MAX_SPACE_COLUMNS);
  struct page_row row = {{"Peak of each rank", "pid", "state"}};
  for (size_t i = 0; i < columns; i++)
    row.cells[3 + i] = utf8_fit(arena, kinds[i].name, SPACE_NAME_COLUMNS);
  page_add_row(&table, &row);
  for (size_t rank = 0; rank < ranks->count; rank++) {
    const struct report_process *process = ranks->mains[rank];
    row = (struct page_row){
        {arena_printf(arena, "%s on %s", process_name(arena, process), process->host),
         arena_printf(arena, "%lld", (long long)process->pid), process_state(process)}};
    for (size_t i = 0; i < columns; i++) {
      const struct report_space *space = kinds[i].spaces[rank];
      row.cells[3 + i] = space ? arena_printf(arena, "%s", number_bytes(peak_of(space)).text) : "-";
    }
    page_add_row(&table, &row);
  }
  page_write_table(&table);
  page_gap(page);
}

struct standing {
  struct report_process *process;
  const struct report_space *space;
};

static int by_standing(const void *a, const void *b) {
  return COMPARE(peak_of(((const struct standing *)a)->space),
                 peak_of(((const struct standing *)b)->space));
}

static const struct report_space *whole_space(struct arena *arena, const struct standing *of) {
  return of->space ? report_find_space(load_whole(arena, of->process), of->space->name) : NULL;
}

/* Sets the highest rank against the median of the others. Returns it if it stands out. */
static struct report_process *write_outlier(struct page *page, const struct ranks *ranks,
                                            const struct kind *kind) {
  struct arena *arena = page->out->arena;
  struct standing *order = ARENA_NEW(arena, struct standing, ranks->count);
  for (size_t i = 0; i < ranks->count; i++)
    order[i] = (struct standing){ranks->mains[i], kind->spaces[i]};
  arena_sort(arena, order, ranks->count, sizeof *order, by_standing);
  const struct standing *top = &order[ranks->count - 1], *typical = &order[(ranks->count - 1) / 2];
  int64_t usual = peak_of(typical->space), excess = peak_of(top->space) - usual;
  int64_t error =
      top->space->peak_error_bytes + (typical->space ? typical->space->peak_error_bytes : 0);
  if (excess <= usual / 10 || excess <= error || excess < MIN_EXCESS_BYTES) return NULL;

  const char *other = process_name(arena, typical->process);
  page_line(page, "Outlier: %s peaks at %s in %s, %s above %s%s.",
            process_name(arena, top->process), number_bytes(peak_of(top->space)).text,
            top->space->name, number_bytes(excess).text, other,
            ranks->count > 2 ? ", the median" : "");
  struct changes changes = rows_compare(arena, whole_space(arena, typical), whole_space(arena, top),
                                        FIGURE_AT_PEAK, row_short_label);
  for (const struct change *at = changes.items; at < changes.items + changes.count; at++) {
    if (change_in(at, FIGURE_AT_PEAK) <= 0) continue;
    page_line(page, "The largest difference is %s: %s at the peak, against %s on %s.", at->label,
              number_bytes(at->new.sum.figures[FIGURE_AT_PEAK]).text,
              number_bytes(at->old.sum.figures[FIGURE_AT_PEAK]).text, other);
    break;
  }
  return top->process;
}

/* Returns the first rank in that state, or NULL. */
static struct report_process *write_state(struct page *page, const struct ranks *ranks,
                                          const char *state, const char *lead) {
  struct buffer list = {.arena = page->out->arena};
  struct report_process *first = NULL;
  size_t count = 0;
  for (size_t i = 0; i < ranks->count; i++) {
    if (strcmp(process_state(ranks->mains[i]), state) != 0) continue;
    if (!first) first = ranks->mains[i];
    if (++count <= MAX_LISTED)
      buffer_printf(&list, "%s%lld", count > 1 ? ", " : "", (long long)ranks->mains[i]->rank);
  }
  if (count > MAX_LISTED) buffer_printf(&list, " and %zu more", count - MAX_LISTED);
  if (count) page_line(page, "%s: rank%s %s.", lead, count > 1 ? "s" : "", list.text);
  return first;
}

void ranks_write_heading(struct page *page, const struct ranks *ranks) {
  struct arena *arena = page->out->arena;
  const char *missing = ranks_missing(arena, ranks);
  page_heading(page, "memspy: %s%s ranks", number_count((int64_t)ranks->count).text,
               missing ? arena_printf(arena, " of %s", number_count(ranks->expected).text) : "");
}

struct report_process *ranks_write(struct page *page, const struct ranks *ranks) {
  struct arena *arena = page->out->arena;
  const char *missing = ranks_missing(arena, ranks);
  size_t kind_count = 0;
  const struct kind *kinds = find_kinds(arena, ranks, &kind_count);
  write_table(page, ranks, kinds, kind_count);

  struct report_process *outlier = NULL;
  for (size_t i = 0; i < LESSER(kind_count, MAX_LISTED); i++) {
    struct report_process *found = write_outlier(page, ranks, &kinds[i]);
    if (!outlier) outlier = found;
  }
  if (!outlier) page_line(page, "No rank stands out.");
  struct report_process *dead = write_state(page, ranks, "died", "Died");
  write_state(page, ranks, "unknown",
              "Ran elsewhere and left no mark of an end, so may be running");
  if (missing) page_line(page, "Ranks with no capture here: %s.", missing);
  if (outlier || dead) return outlier ? outlier : dead;

  struct report_process *highest = *ranks->mains;
  for (size_t i = 1; i < ranks->count; i++)
    if (report_peak_bytes(ranks->mains[i]) > report_peak_bytes(highest)) highest = ranks->mains[i];
  return highest;
}
