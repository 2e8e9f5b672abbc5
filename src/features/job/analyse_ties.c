#include <signal.h>
#include <string.h>

#include "features/job/analyse.h"

/* A process starts before the reading that finds it, by as long as readings can be apart. */
static const int64_t max_gap_ns = 60 * (int64_t)1000000000;

static int64_t end_unix_ns(const struct report_job *job, const struct report_member *member) {
  return member->ended_ns < 0 ? INT64_MAX : saturated_sum(job->start_unix_ns, member->ended_ns);
}

/* The member that had `pid` at that time. Pids are used again, so the first to end after it. */
static struct report_member *find_member(const struct report_job *job, int64_t pid,
                                         int64_t unix_ns) {
  struct report_member *found = NULL;
  for (struct report_member *at = job->members; at < job->members + job->member_count; at++)
    if (at->pid == pid && unix_ns >= job->start_unix_ns && unix_ns <= end_unix_ns(job, at) &&
        unix_ns - job->start_unix_ns >= at->first_ns - max_gap_ns &&
        (!found || end_unix_ns(job, at) < end_unix_ns(job, found)))
      found = at;
  return found;
}

/* Every container's first process has the same pid, so a later job takes its own back. */
static bool belongs_to(const struct report_job *job, const struct report_process *process) {
  const struct report_job *other = process->ties->job;
  if (process->origin_unix_ns < job->start_unix_ns || strcmp(process->host, job->host) != 0 ||
      (other && other->start_unix_ns > job->start_unix_ns))
    return false;
  /* Where `memspy run` itself was killed, its members never end. */
  return process->origin_unix_ns - job->start_unix_ns <= job->read_ns + max_gap_ns &&
         find_member(job, process->origin_pid, process->origin_unix_ns);
}

static void take_ending(struct report_process *process, struct report_member *member) {
  const struct report_ending *seen = member->ending;
  bool has_status = seen && (seen->exit_code >= 0 || seen->signal >= 0);
  bool shut_down = has_status && process->ending && process->ending->shut_down &&
                   process->ending->signal == seen->signal;
  if (process->state == STATE_EXITED && (!has_status || shut_down))
    member->ending = process->ending;
  if (member->ending) process->ending = member->ending;
  /* Go programs end by a bare system call, which leaves no mark in the capture. */
  if (has_status && seen->exit_code >= 0) {
    process->state = STATE_EXITED;
  } else if (process->state == STATE_RUNNING && member->ended_ns >= 0) {
    process->state = STATE_DIED;
  }
}

static void take_reading(struct arena *arena, const struct report_job *job,
                         struct report_process *process) {
  struct report_ties *ties = process->ties;
  struct report_rss_reading seen = {ties->member->rss_bytes,
                                    job->start_unix_ns + ties->member->last_ns};
  if (process->state != STATE_RUNNING) {
    ties->latest = NULL;
  } else if (seen.rss_bytes >= 0 && (!ties->latest || ties->latest->unix_ns < seen.unix_ns)) {
    *(ties->latest = ARENA_NEW(arena, struct report_rss_reading, 1)) = seen;
  }
}

void job_tie(struct arena *arena, struct report_job *job, struct report *report) {
  for (struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++) {
    if (!belongs_to(job, at)) continue;
    at->ties->job = job;
    struct report_member *member = at->ties->member = find_member(job, at->pid, at->start_unix_ns);
    if (!member || at->state == STATE_REPLACED) continue;
    member->watched = true;
    take_ending(at, member);
    take_reading(arena, job, at);
    if (!at->peak_rss_is_final)
      at->peak_rss_bytes = GREATER(at->peak_rss_bytes, member->peak_rss_bytes);
  }
}

void job_tie_saved(struct report_job *job, struct report *report) {
  for (struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++) {
    at->ties->job = job;
    at->ties->member = find_member(job, at->pid, at->start_unix_ns);
  }
}

/* The first that a parent saw for this pid once the process had started. */
static const struct report_child_signal *find_signal(const struct report *report,
                                                     const struct report_process *child) {
  for (size_t i = 0; i < report->process_count; i++) {
    const struct report_process *parent = &report->processes[i];
    if (parent->pid != child->parent_pid || parent->origin_unix_ns != child->origin_unix_ns ||
        strcmp(parent->host, child->host) != 0)
      continue;
    for (size_t j = 0; j < parent->ties->child_signal_count; j++) {
      const struct report_child_signal *seen = &parent->ties->child_signals[j];
      if (seen->pid == child->pid && seen->unix_ns >= child->start_unix_ns) return seen;
    }
  }
  return NULL;
}

void job_tie_signals(struct arena *arena, struct report *report) {
  for (struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++) {
    if (at->state == STATE_EXITED || at->state == STATE_REPLACED ||
        (at->ending && at->ending->signal >= 0))
      continue;
    const struct report_child_signal *seen = find_signal(report, at);
    if (!seen) continue;
    const struct report_job *job = at->ties->job;
    bool by_sigkill = seen->signal == SIGKILL;
    bool oom_killed = by_sigkill && at->ending && at->ending->oom_killed;
    bool ruled_out = job && job->counts_kills && (job->oom_kills == 0 || at->ties->member);
    at->state = STATE_DIED;
    at->ties->latest = NULL;
    at->ending = ARENA_NEW(arena, struct report_ending, 1);
    *at->ending = (struct report_ending){REPORT_UNMEASURED, seen->signal, .oom_killed = oom_killed,
                                         .cause_unknown = by_sigkill && !oom_killed && !ruled_out};
    if (at->ties->member) at->ties->member->ending = at->ending;
  }
}

void job_warn_of_unknown_end(struct arena *arena, struct report_process *process) {
  if (process->ties->is_out_of_sight && process->state == STATE_RUNNING)
    report_warn(arena, process, "end_unknown",
                "This process has not marked its end, and ran on another host or in another "
                "container (%s): it may be running or may have died.",
                process->host);
}

static void *copy_of(struct arena *arena, const void *from, size_t bytes) {
  return from ? memcpy(arena_alloc(arena, bytes, 1), from, bytes) : NULL;
}

void job_outline(struct arena *arena, const struct report_process *whole,
                 struct report_process *outline) {
  outline->ending = copy_of(arena, whole->ending, sizeof *whole->ending);
  struct report_ties *ties = outline->ties = ARENA_NEW(arena, struct report_ties, 1);
  *ties = *whole->ties;
  ties->latest = copy_of(arena, ties->latest, sizeof *ties->latest);
  ties->child_signals =
      copy_of(arena, ties->child_signals, ties->child_signal_count * sizeof *ties->child_signals);
}

void job_restore(struct arena *arena, const struct report_process *outline,
                 struct report_process *whole) {
  whole->main = outline->main;
  whole->ties = outline->ties;
  whole->peak_rss_bytes = GREATER(whole->peak_rss_bytes, outline->peak_rss_bytes);
  if (outline->ending) whole->ending = outline->ending;
  if (outline->state != STATE_RUNNING) whole->state = outline->state;
  if (whole->main && whole->ties->job) job_share_advice(arena, whole->ties->job, whole);
}
