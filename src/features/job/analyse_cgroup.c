/* What the cgroup did to the job. Under memory.oom.group the kernel kills `memspy run` too, so no
 * one records that kill. It is concluded from a job file that stops at the limit. */
#include "base/buffer.h"
#include "base/number.h"
#include "features/job/analyse.h"

#define SECOND ((int64_t)1000000000)

enum { NAMED_MEMBERS = 3 };
/* Within a tenth of a limit, one more batch or request can take the rest between two readings. */
enum { NEAR_LIMIT_SHARE = 10 };
/* How late a write may be, on a busy machine or by clocks that disagree. */
static const int64_t grace_ns = 5 * SECOND;
/* The first job files did not say when they were due. Their readings were never further apart. */
static const int64_t max_gap_ns = 60 * SECOND;
/* More than a shell holds, and more than idle pages that drift into swap. */
static const int64_t telling_bytes = 32 * MIB;

static bool is_near(int64_t bytes, int64_t limit) {
  return limit > 0 && bytes >= limit - limit / NEAR_LIMIT_SHARE;
}

/* At the limit the kernel swaps before it kills. Swap that is allowed but unused is no room: the
 * machine may have none. */
static bool stopped_at_limit(const struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || job->limit_bytes < 0) return false;
  int64_t held = report_held_by_cgroup(&cgroup->last), limit = job->limit_bytes;
  if (cgroup->last.swap_bytes > 0 && cgroup->swap_limit_bytes >= 0) {
    held = saturated_sum(held, cgroup->last.swap_bytes);
    limit = saturated_sum(limit, cgroup->swap_limit_bytes);
  }
  return is_near(held, limit) || cgroup->rise_bytes > (limit - held) / JOB_READINGS_AHEAD;
}

/* For how long the file has been overdue, by now. */
static int64_t overdue_ns(const struct report_job *job) {
  int64_t due = job->file.due_unix_ns;
  return job_age_ns(due >= 0 ? due : job->start_unix_ns + job->read_ns + max_gap_ns);
}

/* A copy that was made before the file was overdue says nothing of what came after. */
static bool is_snapshot(const struct report_job *job) {
  int64_t copied = job->file.copied_unix_ns;
  return copied >= 0 && overdue_ns(job) - job_age_ns(copied) <= grace_ns;
}

static bool is_in(const struct report_job *job, const struct report_process *process) {
  return process->ties->job == job && process->state != STATE_REPLACED;
}

/* The first process never outlives `memspy run`, so each tells of the other. */
static bool was_cut_off(const struct report_job *job, const struct report *report) {
  if (job->finished || job->file.is_locked || is_snapshot(job)) return false;
  for (const struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++)
    if (is_in(job, at) && at->pid == job->first_pid && !at->ties->is_out_of_sight &&
        at->state != STATE_EXITED && job->file.due_unix_ns >= 0)
      return at->state == STATE_DIED;
  return overdue_ns(job) > grace_ns;
}

/* After a kill of the whole group no process runs, and the first has not exited. */
static bool has_survivor(const struct report_job *job, const struct report *report) {
  for (const struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++)
    if (is_in(job, at) &&
        (at->state == STATE_RUNNING ? !at->ties->is_out_of_sight
                                    : at->state == STATE_EXITED && at->pid == job->first_pid))
      return true;
  return false;
}

static void end_cut_off(struct arena *arena, struct report_job *job, struct report *report) {
  struct report_cgroup *cgroup = job->cgroup;
  bool oom_likely = stopped_at_limit(job) && !has_survivor(job, report);
  struct report_ending *ending = ARENA_NEW(arena, struct report_ending, 1);
  *ending = (struct report_ending){REPORT_UNMEASURED, REPORT_UNMEASURED, .cause_unknown = true,
                                   .oom_likely = oom_likely};
  for (struct report_member *at = job->members; at < job->members + job->member_count; at++) {
    if (at->ending || at->ended_ns >= 0) continue;
    at->ending = ending;
    if (oom_likely) at->pss_at_kill_bytes = at->pss_bytes;
  }
  for (struct report_process *at = report->processes;
       at < report->processes + report->process_count; at++) {
    if (!is_in(job, at) || at->ending || at->state == STATE_EXITED) continue;
    bool must_have_died = at->pid == job->first_pid || (oom_likely && cgroup->kills_whole_group);
    if (at->state == STATE_DIED || must_have_died) {
      at->state = STATE_DIED;
      at->ties->latest = NULL;
      if (!at->ties->member || at->ties->member->ending == ending) at->ending = ending;
    } else if (at->ties->member && at->ties->member->ending == ending) {
      at->ties->member->ending = NULL;
    }
  }
  if (oom_likely) {
    cgroup->at_kill = &cgroup->last;
    cgroup->kill_ns = job->read_ns;
  }
}

void job_judge(struct arena *arena, struct report_job *job, struct report *report) {
  struct report_cgroup *cgroup = job->cgroup;
  if (cgroup) {
    /* The shell above us is not counted as a process, but it may be a notebook that holds much. */
    int64_t before = cgroup->at_start.anonymous_bytes + cgroup->at_start.shared_memory_bytes;
    cgroup->shared = cgroup->other_processes > 0 ||
                     before > GREATER(telling_bytes, report_held_by_cgroup(&cgroup->fullest) / 20);
  }
  job->cut_off = was_cut_off(job, report);
  if (job->cut_off) end_cut_off(arena, job, report);
  if (!job->oom_kills && (job->cut_off || !job->counts_kills)) job->oom_kills = REPORT_UNMEASURED;
}

static bool is_victim(const struct report_member *member) {
  return member->ending && member->ending->oom_killed;
}

static void put_victims(struct buffer *text, const struct report_job *job, size_t count) {
  size_t named = 0;
  buffer_printf(text, "Out of memory: the kernel killed pid%s", count > 1 ? "s" : "");
  for (size_t i = 0; i < job->member_count && named < NAMED_MEMBERS; i++)
    if (is_victim(&job->members[i]))
      buffer_printf(text, "%s %lld", named++ ? "," : "", (long long)job->members[i].pid);
  if (count > named) buffer_printf(text, " and %zu more", count - named);
}

static void put_limit(struct buffer *text, const struct report_job *job) {
  if (job->limit_bytes < 0) {
    buffer_puts(text, ". No limit is in sight, so the machine or a cgroup further up ran out.");
  } else {
    buffer_printf(text, ", under the cgroup's limit of %s.", number_bytes(job->limit_bytes).text);
  }
}

static void put_charge(struct buffer *text, const struct report_charge *charge, int64_t read_ns) {
  if (charge->used_bytes < 0) return;
  buffer_printf(text, " At the last reading before, at %s, the cgroup held %s",
                number_time(read_ns).text, number_bytes(charge->used_bytes).text);
  const struct {
    const char *name;
    int64_t bytes;
  } parts[] = {{"anonymous", charge->anonymous_bytes},
               {"shared memory", charge->shared_memory_bytes},
               {"page cache", charge->page_cache_bytes},
               {"reclaimable slab", charge->reclaimable_slab_bytes ? charge->reclaimable_slab_bytes
                                                                   : REPORT_UNMEASURED}};
  for (size_t i = 0, shown = 0; i < COUNT_OF(parts); i++)
    if (parts[i].bytes >= 0)
      buffer_printf(text, "%s %s %s", shown++ ? "," : ":", number_bytes(parts[i].bytes).text,
                    parts[i].name);
  buffer_puts(text, ".");
  if (charge->locked_bytes > 0)
    buffer_printf(text, " Of all that, %s was locked.", number_bytes(charge->locked_bytes).text);
  if (charge->swap_bytes > 0)
    buffer_printf(text, " Another %s was in swap.", number_bytes(charge->swap_bytes).text);
}

static int by_pss_at_kill(const void *a, const void *b) {
  return COMPARE(((const struct report_member *)b)->pss_at_kill_bytes,
                 ((const struct report_member *)a)->pss_at_kill_bytes);
}

static void put_holders(struct buffer *text, const struct report_job *job) {
  struct report_member *holders = NULL;
  size_t count = 0;
  int64_t total = 0;
  for (size_t i = 0; i < job->member_count; i++) {
    if (job->members[i].pss_at_kill_bytes < 0) continue;
    *ARENA_APPEND(text->arena, holders, count) = job->members[i];
    total += job->members[i].pss_at_kill_bytes;
  }
  if (!count) return;
  arena_sort(text->arena, holders, count, sizeof *holders, by_pss_at_kill);
  buffer_printf(text, " The job's processes had a PSS of %s", number_bytes(total).text);
  for (size_t i = 0; i < LESSER(count, NAMED_MEMBERS) && count > 1; i++)
    buffer_printf(text, "%s pid %lld %s", i ? "," : ":", (long long)holders[i].pid,
                  number_bytes(holders[i].pss_at_kill_bytes).text);
  if (count > NAMED_MEMBERS) buffer_printf(text, ", and %zu more", count - NAMED_MEMBERS);
  buffer_puts(text, ".");
}

static void advise_on_kill(struct arena *arena, struct report_job *job) {
  size_t victims = 0;
  bool is_likely = false;
  for (const struct report_member *at = job->members; at < job->members + job->member_count; at++) {
    victims += is_victim(at);
    is_likely |= at->ending && at->ending->oom_likely;
  }
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || !cgroup->at_kill || (!victims && !is_likely && cgroup->shared)) return;
  struct buffer text = {.arena = arena};
  if (is_likely) {
    buffer_puts(&text, "The job most likely ran out of memory");
  } else if (victims) {
    put_victims(&text, job, victims);
  } else {
    buffer_puts(&text, "Out of memory: the kernel killed a process that no reading had seen");
  }
  put_limit(&text, job);
  if (is_likely)
    buffer_puts(&text, cgroup->kills_whole_group
                           ? " With memory.oom.group the kernel kills memspy run too, so the kill "
                             "itself was not seen."
                           : " memspy run was killed with it, so the kill itself was not seen.");
  put_charge(&text, cgroup->at_kill, cgroup->kill_ns);
  put_holders(&text, job);
  int64_t held = report_held_by_cgroup(cgroup->at_kill);
  if (job->limit_bytes > 0 && !is_near(held, job->limit_bytes))
    buffer_printf(&text,
                  " Either the last %s went after that reading, or a cgroup further up or the "
                  "machine ran out.",
                  number_bytes(job->limit_bytes - held).text);
  job_add_advice(arena, job, is_likely ? "oom_likely" : "oom_killed", text.text);
}

/* Where the cause is not known, or not even that the job has ended. */
static void advise_on_silence(struct arena *arena, struct report_job *job) {
  struct buffer text = {.arena = arena};
  if (job->cut_off && !(job->cgroup && job->cgroup->at_kill == &job->cgroup->last)) {
    buffer_puts(
        &text,
        "The job was cut off with memspy run, and the cause was not seen. A scheduler, a "
        "deleted pod or a lost machine does that, and so can a rise too sudden for the readings.");
  } else if (job_is_running(job) && is_snapshot(job) && overdue_ns(job) > grace_ns &&
             stopped_at_limit(job)) {
    buffer_puts(&text,
                "If the job ended at its last reading, it most likely ran out of memory. This is a "
                "copy that was made just then, so it cannot show whether the job went on.");
  } else {
    return;
  }
  if (job->cgroup) put_charge(&text, &job->cgroup->last, job->read_ns);
  job_add_advice(arena, job, "cut_off", text.text);
}

/* Page cache alone passes memory.high all the time, and is dropped at no great cost. */
static void advise_on_throttling(struct arena *arena, struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || cgroup->throttles <= 0 ||
      !is_near(report_held_by_cgroup(&cgroup->fullest), cgroup->high_bytes))
    return;
  job_add_advice(
      arena, job, "throttled",
      arena_printf(arena,
                   "The cgroup passed its memory.high of %s %s time%s. Above it the kernel "
                   "slows the job down, and swaps it out if it may. Use less, or raise "
                   "that limit: MemoryHigh= under systemd.",
                   number_bytes(cgroup->high_bytes).text, number_count(cgroup->throttles).text,
                   cgroup->throttles == 1 ? "" : "s"));
}

void job_advise_on_cgroup(struct arena *arena, struct report_job *job) {
  advise_on_kill(arena, job);
  advise_on_silence(arena, job);
  advise_on_throttling(arena, job);
}

bool job_is_notable(const struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  if (job->advice_count || job->oom_kills > 0) return true;
  int64_t limit = job_first_limit(job);
  return cgroup && ((limit > 0 && report_held_by_cgroup(&cgroup->fullest) > limit / 2) ||
                    cgroup->peak_swap_bytes - cgroup->at_start.swap_bytes > telling_bytes);
}
