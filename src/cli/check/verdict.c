#include "cli/check/verdict.h"

#include <signal.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "cli/common/cli.h"
#include "cli/show/ranks.h"
#include "features/job/model.h"

enum { COMMAND_COLUMNS = 40, MIN_UNWATCHED_BYTES = 8 << 20 };

const char *verdict_word(enum outcome outcome) {
  return (const char *[]){"Within budget", "Cannot tell", "Over budget"}[outcome];
}

const char *verdict_size_text(struct arena *arena, int64_t bytes, int64_t other) {
  bool alike = bytes != other && strcmp(number_bytes(bytes).text, number_bytes(other).text) == 0;
  return arena_printf(arena, alike ? "%s B" : "%s",
                      (alike ? number_count : number_bytes)(bytes).text);
}

void verdict_add(struct verdict *verdict, const char *budget, enum outcome outcome, double excess,
                 const char *text) {
  struct arena *arena = verdict->arena;
  size_t at = 0;
  while (at < verdict->count && strcmp(verdict->findings[at].budget, budget) != 0) at++;
  if (at == verdict->count)
    ARENA_APPEND(arena, verdict->findings, verdict->count)->budget =
        arena_printf(arena, "%s", budget);
  struct finding *worst = &verdict->findings[at];
  if (outcome < worst->outcome) return;
  if (outcome > worst->outcome) worst->alike = 0;
  if (worst->alike++ && excess <= worst->excess) return;
  worst->outcome = outcome;
  worst->excess = excess;
  worst->text = arena_printf(arena, "%s", text);
}

void verdict_doubt(struct verdict *verdict, const char *kind, const char *format, ...) {
  struct buffer reason = {.arena = verdict->arena}, text = reason;
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&reason, format, arguments);
  va_end(arguments);
  page_heading(&(struct page){&text}, "%s: %s", verdict_word(UNSURE), reason.text);
  verdict_add(verdict, kind, UNSURE, 0, text.text);
}

static int by_gravity(const void *a, const void *b) {
  return COMPARE(((const struct finding *)b)->outcome, ((const struct finding *)a)->outcome);
}

int verdict_write(struct verdict *verdict, struct buffer *out) {
  if (!verdict->count) verdict_doubt(verdict, "empty", "the run recorded nothing to check.");
  arena_sort(verdict->arena, verdict->findings, verdict->count, sizeof *verdict->findings,
             by_gravity);
  for (const struct finding *at = verdict->findings; at < verdict->findings + verdict->count;
       at++) {
    if (at > verdict->findings && at[-1].outcome == OVER) buffer_puts(out, "\n");
    buffer_puts(out, at->text);
    if (at->outcome != WITHIN && at->alike > 1)
      page_line(&(struct page){out}, "Likewise in %s more.",
                number_count((int64_t)at->alike - 1).text);
  }
  return (int[]){0, EXIT_TROUBLE, 1}[verdict->findings->outcome];
}

static bool has_successor(const struct report *run, const struct report_process *process) {
  for (const struct report_process *at = run->processes; at < run->processes + run->process_count;
       at++)
    if (at != process && at->pid == process->pid && at->start_unix_ns >= process->start_unix_ns &&
        strcmp(at->host, process->host) == 0)
      return true;
  return false;
}

static bool run_same_program(struct arena *arena, const char *a, const char *b) {
  return strcmp(basename(arena_printf(arena, "%.*s", (int)strcspn(a, " "), a)),
                basename(arena_printf(arena, "%.*s", (int)strcspn(b, " "), b))) == 0;
}

/* A pool's workers are forks of their parent, or run the same program. It ends them with SIGTERM
 * once the work is done. A launcher sends that signal to cut work short, but then fails itself. */
static bool is_dismissed_worker(struct arena *arena, const struct report *run,
                                const struct report_process *process) {
  if (!process->ending || process->ending->signal != SIGTERM) return false;
  for (const struct report_process *at = run->processes; at < run->processes + run->process_count;
       at++)
    if (at->pid == process->parent_pid && at->state != STATE_REPLACED &&
        strcmp(at->host, process->host) == 0)
      return (!at->ending || job_ended_well(at->ending)) &&
             (process->forked || run_same_program(arena, at->command, process->command));
  return false;
}

static const char *missing_end(const struct report *run, const struct report_process *process) {
  if (process->state == STATE_DIED && job_was_oom_killed(process->ending))
    return process->ending->oom_killed ? "ran out of memory, and would have used more"
                                       : "most likely ran out of memory, and would have used more";
  if (process->state == STATE_DIED) return "died, and might have gone on to use more";
  if (process->state == STATE_RUNNING)
    return process->duration_ns >= 0 ? "is still running" : "left no mark of an end";
  if (process->state == STATE_REPLACED && !has_successor(run, process))
    return "went on to run a program that was not watched";
  return NULL;
}

/* Small helpers die in the ordinary course of things, as `yes | head` does. They are excused once
 * a process that did real work has exited: until then the small one may be the program itself. */
static bool work_was_done(const struct report *run) {
  for (size_t i = 0; i < run->process_count; i++) {
    struct report_process process = run->processes[i];
    process.origin_pid = -1;
    if (process.state == STATE_EXITED && !process_is_minor(&process)) return true;
  }
  return false;
}

void verdict_doubt_endings(struct verdict *verdict, const struct report *run, const char *side,
                           bool needs_all_ranks) {
  struct arena *arena = verdict->arena;
  struct ranks ranks = ranks_find(arena, run);
  bool excuse_helpers = work_was_done(run);
  for (const struct report_process *at = run->processes; at < run->processes + run->process_count;
       at++) {
    const char *reason = is_dismissed_worker(arena, run, at) ? NULL : missing_end(run, at);
    if (reason && !(excuse_helpers && process_is_minor(at) && at != ranks_main(&ranks, at->rank)))
      verdict_doubt(verdict, arena_printf(arena, "%s%s", side, reason), "%s%s (%s) %s.", side,
                    process_name(arena, at), utf8_fit(arena, at->command, COMMAND_COLUMNS), reason);
  }
  const char *missing = needs_all_ranks ? ranks_missing(arena, &ranks) : NULL;
  if (missing)
    verdict_doubt(verdict, arena_printf(arena, "%sranks", side),
                  "%sjob has ranks with no capture here: %s.", *side ? side : "the ", missing);
}

static void doubt_unwatched_in(struct verdict *verdict, const struct report_job *job) {
  for (size_t i = 0; i < job->member_count; i++) {
    const struct report_member *member = &job->members[i];
    /* A fork that never allocates has no capture either, and holds only its parent's memory. */
    if (!member->watched && !member->forked && member->peak_rss_bytes >= MIN_UNWATCHED_BYTES)
      verdict_doubt(verdict, "unwatched", "pid %lld (%s) was not watched, and its RSS reached %s.",
                    (long long)member->pid,
                    utf8_fit(verdict->arena, member->command, COMMAND_COLUMNS),
                    number_bytes(member->peak_rss_bytes).text);
  }
}

/* Ranks that each had a `memspy run` of their own are as many jobs. */
void verdict_doubt_unwatched(struct verdict *verdict, const struct report *run) {
  for (size_t i = 0; i < run->process_count; i++) {
    const struct report_job *job = run->processes[i].ties->job;
    size_t first = 0;
    while (run->processes[first].ties->job != job) first++;
    if (job && first == i) doubt_unwatched_in(verdict, job);
  }
}

/* The warnings that mean a figure may be too low, and which figures. */
static const struct {
  const char *id;
  enum verdict_needs spoils;
} losses[] = {
    {"capture_incomplete", NEEDS_TOTALS},
    {"calls_dropped", NEEDS_TOTALS},
    {"too_many_spaces", NEEDS_ALL_SPACES},
    {"heap_unwatched", NEEDS_HEAP},
    {"unwatched_program", NEEDS_ALL_PROCESSES},
    {"captures_missing", NEEDS_ALL_PROCESSES},
    {"too_many_ops", NEEDS_OPS},
    {"tags_too_deep", NEEDS_OPS},
};

void verdict_doubt_losses(struct verdict *verdict, const struct report_process *process,
                          const char *side, unsigned needs) {
  struct arena *arena = verdict->arena;
  for (size_t i = 0; i < process->warning_count; i++)
    for (size_t j = 0; j < COUNT_OF(losses); j++)
      if (needs & losses[j].spoils && strcmp(process->warning_ids[i], losses[j].id) == 0)
        verdict_doubt(verdict, arena_printf(arena, "%s%s", side, losses[j].id), "%s%s warns: %s",
                      side, process_name(arena, process), process->warnings[i]);
}
