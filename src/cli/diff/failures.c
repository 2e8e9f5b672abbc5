#include "cli/diff/failures.h"

#include <signal.h>
#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "cli/show/ranks.h"
#include "features/job/analyse.h"

enum { COMMAND_COLUMNS = 40, MAX_SHOWN_FOR_A_SIDE = 3 };

/* NULL for an end in order. */
static const char *describe(struct arena *arena, const struct report_ending *ending) {
  if (!ending || job_ended_well(ending)) return NULL;
  const char *label = job_ending_label(arena, ending);
  if (!label) return "was cut off";
  return arena_printf(arena, "%s (%s)", ending->exit_code > 0 ? "failed" : "was killed", label);
}

static const char *describe_process(struct arena *arena, const struct report_process *process) {
  if (process->state == STATE_REPLACED) return NULL;
  if (process->ending) return describe(arena, process->ending);
  if (process->state == STATE_DIED) return "was killed or crashed";
  bool is_unknown = process->state == STATE_RUNNING && process->duration_ns < 0;
  return is_unknown ? "left no mark of an end, so it may have been killed" : NULL;
}

/* Helpers and compilers fail in the ordinary course of things, and pools dismiss their workers
 * with SIGTERM. */
static bool ends_the_work(const struct report_process *process) {
  if (process->main || process->pid == process->origin_pid || job_was_oom_killed(process->ending))
    return true;
  bool was_dismissed = process->ending && process->ending->signal == SIGTERM;
  return !was_dismissed && !process_is_minor(process) && !job_is_tool(process->command);
}

static bool is_listed(const struct diff_failures *failures, const char *side, int64_t pid) {
  for (size_t i = 0; i < failures->count; i++)
    if (failures->items[i].side == side && failures->items[i].pid == pid) return true;
  return false;
}

/* A process that was not watched has its ending only here. */
static void find_in_job(struct arena *arena, const struct report_job *job, const char *side,
                        struct diff_failures *failures) {
  for (const struct report_member *at = job->members; at < job->members + job->member_count; at++) {
    if (at->pid != job->first_pid && !job_was_oom_killed(at->ending)) continue;
    const char *what = describe(arena, at->ending);
    if (what && !is_listed(failures, side, at->pid))
      *ARENA_APPEND(arena, failures->items, failures->count) =
          (struct diff_failure){side,
                                arena_printf(arena, "pid %lld", (long long)at->pid),
                                at->command,
                                at->pid,
                                REPORT_UNMEASURED,
                                what,
                                at->ending};
  }
}

void failures_find(struct arena *arena, const struct report *run, const char *side,
                   struct diff_failures *failures) {
  const struct report_process *end = run->processes + run->process_count;
  for (int mains = 1; mains >= 0; mains--) {
    for (const struct report_process *at = run->processes; at < end; at++) {
      const char *what = at->main == mains ? describe_process(arena, at) : NULL;
      if (what && ends_the_work(at))
        *ARENA_APPEND(arena, failures->items, failures->count) = (struct diff_failure){
            side, process_name(arena, at), at->command, at->pid, at->rank, what, at->ending};
    }
  }
  const struct report_job *last = NULL;
  for (const struct report_process *at = run->processes; at < end; at++)
    if (at->ties->job && at->ties->job != last)
      find_in_job(arena, last = at->ties->job, side, failures);
}

void failures_write(struct page *page, const struct diff_failures *failures) {
  const struct diff_failure *end = failures->items + failures->count;
  for (const struct diff_failure *first = failures->items, *at = first; first < end; first = at) {
    page_heading(page, "memspy: the %s run %s", first->side, first->what);
    for (; at < end && at->side == first->side; at++)
      if (at - first < MAX_SHOWN_FOR_A_SIDE)
        page_line(page, "%s (%s) %s.", at->name,
                  utf8_fit(page->out->arena, at->command, COMMAND_COLUMNS), at->what);
    if (at - first > MAX_SHOWN_FOR_A_SIDE)
      page_line(page, "%td more did not end in order.", at - first - MAX_SHOWN_FOR_A_SIDE);
    page_line(page, "Its figures stop there, so %s.",
              strcmp(first->side, "new") == 0 ? "a fall below may be no saving"
                                              : "a rise below may be no regression");
  }
}

void failures_put(struct json_writer *json, struct arena *arena,
                  const struct diff_failures *failures) {
  put_open(json, "failures", '[');
  for (size_t i = 0; i < failures->count; i++) {
    const struct diff_failure *at = &failures->items[i];
    put_open(json, NULL, '{');
    put_string(json, "run", at->side);
    put_integer(json, "pid", at->pid);
    put_measured(json, "rank", at->rank);
    put_string(json, "command", at->command);
    put_measured(json, "exit_code", at->ending ? at->ending->exit_code : REPORT_UNMEASURED);
    put_measured(json, "signal", at->ending ? at->ending->signal : REPORT_UNMEASURED);
    put_string(json, "text", arena_printf(arena, "The %s run %s.", at->side, at->what));
    put_close(json, '}');
  }
  put_close(json, ']');
}
