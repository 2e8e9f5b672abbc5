/* Which of a job's processes are worth a line, and which a report of their own. */
#include "features/job/analyse.h"

enum { MAX_WORKERS_IN_FULL = 3 };
/* A process with less PSS than this explains no shortage of memory. */
static const int64_t minor_bytes = 16 * MIB;

/* By how much its heap's peak passed what it inherited. */
static int64_t own_heap_bytes(const struct report_process *process) {
  const struct report_space *heap = report_heap(process);
  if (!heap || !process->forked) return heap ? heap->peak_bytes : REPORT_UNMEASURED;
  int64_t inherited = process->ties->inherited_heap_bytes;
  return inherited < 0 ? REPORT_UNMEASURED : GREATER(heap->peak_bytes - inherited, 0);
}

static struct job_row row_of_member(const struct report_member *member) {
  return (struct job_row){.member = member,
                          .pid = member->pid,
                          .parent_pid = member->parent_pid,
                          .command = member->command,
                          .ending = member->ending,
                          .forked = member->forked,
                          .is_tool = job_is_tool(member->command),
                          .own_heap_bytes = REPORT_UNMEASURED,
                          .size_bytes = not_below_zero(member->peak_private_bytes)};
}

static struct job_row row_of_process(struct report_process *process) {
  const struct report_member *member =
      process->state == STATE_REPLACED ? NULL : process->ties->member;
  int64_t heap = own_heap_bytes(process);
  int64_t own = heap >= 0 && process->forked ? heap : report_peak_bytes(process);
  return (struct job_row){.process = process,
                          .member = member,
                          .pid = process->pid,
                          .parent_pid = process->parent_pid,
                          .command = process->command,
                          .ending = process->ending,
                          .main = process->main,
                          .forked = process->forked,
                          .is_tool = job_is_tool(process->command),
                          .own_heap_bytes = heap,
                          .size_bytes = GREATER(own, member ? member->peak_private_bytes : 0)};
}

static bool is_minor(const struct job_row *row) {
  if (row->main || job_was_oom_killed(row->ending)) return false;
  if (row->member && row->member->peak_pss_bytes >= minor_bytes) return false;
  return !row->process || job_is_wrapper(row->process) ||
         (!row->process->outline_of && report_is_minor(row->process));
}

static int by_importance(const void *a, const void *b) {
  const struct job_row *first = a, *second = b;
  if (first->main != second->main) return COMPARE(second->main, first->main);
  return first->main ? COMPARE(first->process->rank, second->process->rank)
                     : COMPARE(second->size_bytes, first->size_bytes);
}

static void add_row(struct arena *arena, struct job_rows *rows, struct job_row row,
                    bool with_minor) {
  if (with_minor || !is_minor(&row)) {
    *ARENA_APPEND(arena, rows->items, rows->count) = row;
  } else if (!row.process || row.process->state != STATE_REPLACED) {
    rows->minor_count++; /* the image that an exec replaced is not another process */
  }
}

struct job_rows job_find_rows(struct arena *arena, const struct report *report,
                              const struct report_job *job, bool with_minor) {
  struct job_rows rows = {0};
  for (size_t i = 0; i < report->process_count; i++)
    add_row(arena, &rows, row_of_process(&report->processes[i]), with_minor);
  for (size_t i = 0; job && i < job->member_count; i++)
    if (!job->members[i].watched)
      add_row(arena, &rows, row_of_member(&job->members[i]), with_minor);
  arena_sort(arena, rows.items, rows.count, sizeof *rows.items, by_importance);
  return rows;
}

/* Above 0 if its own report would say what the main one's does not. */
static int64_t interest_in(const struct job_row *row, int64_t main_bytes) {
  const struct report_process *process = row->process;
  if (!process || row->main || row->is_tool) return 0;
  int64_t own = process->forked ? row->own_heap_bytes : report_peak_bytes(process);
  if (own < 0) own = row->size_bytes;
  const struct report_space *heap = report_heap(process);
  /* What a worker still holds matters more than a peak that has passed. */
  int64_t kept =
      heap ? report_held_bytes(heap) - GREATER(process->ties->inherited_heap_bytes, 0) : 0;
  int64_t interest = saturated_sum(own, GREATER(kept, 0)) / 2;
  if (process->advice_count || job_was_oom_killed(row->ending)) return interest + INT64_MAX / 2;
  bool is_sizeable = own > main_bytes / 4 && (own >= minor_bytes / 2 || process->ties->has_tags);
  return is_sizeable ? interest + 1 : 0;
}

struct job_rows job_notable_workers(struct arena *arena, const struct job_rows *rows) {
  struct job_rows chosen = {ARENA_NEW(arena, struct job_row, MAX_WORKERS_IN_FULL)};
  int64_t main_bytes =
      rows->count && rows->items->main ? report_peak_bytes(rows->items->process) : 0;
  for (const struct job_row *row = rows->items; row < rows->items + rows->count; row++) {
    int64_t interest = interest_in(row, main_bytes);
    size_t at = 0;
    while (interest && at < chosen.count && !job_same_kind(&chosen.items[at], row)) at++;
    if (!interest || at == MAX_WORKERS_IN_FULL) continue;
    if (at == chosen.count) chosen.items[chosen.count++] = *row;
    if (interest > interest_in(&chosen.items[at], main_bytes)) chosen.items[at] = *row;
  }
  return chosen;
}
