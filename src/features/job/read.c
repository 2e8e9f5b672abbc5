#include "features/job/read.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "features/job/format.h"
#include "report/read/reader.h"

static struct report_ending *new_ending(struct arena *arena, int64_t exit_code, int64_t signal) {
  struct report_ending *ending = ARENA_NEW(arena, struct report_ending, 1);
  *ending = (struct report_ending){exit_code, signal};
  return ending;
}

void job_read_process(struct reader *reader) {
  struct report_process *process = reader->process;
  struct report_ties *ties = process->ties = ARENA_NEW(reader->arena, struct report_ties, 1);
  ties->inherited_heap_bytes = REPORT_UNMEASURED;
  const struct capture_life *life;
  READER_EACH(reader, RECORD_LIFE, life) {
    ties->inherited_heap_bytes = not_below_zero(life->inherited_heap_bytes);
    if (process->state == STATE_EXITED && life->exit_code >= 0)
      process->ending = new_ending(reader->arena, life->exit_code, REPORT_UNMEASURED);
    if (process->state == STATE_EXITED && !process->ending && life->own_signal > 0) {
      process->ending = new_ending(reader->arena, REPORT_UNMEASURED, life->own_signal);
      process->ending->shut_down = true;
    }
  }
  const struct capture_child_signal *child;
  READER_EACH(reader, RECORD_CHILD_SIGNAL, child) {
    if (child->signal > 0)
      *ARENA_APPEND(reader->arena, ties->child_signals, ties->child_signal_count) =
          (struct report_child_signal){child->pid, child->signal, child->unix_ns};
  }
}

/* A file may hold any number. */
static int64_t figure(int64_t value) { return value < 0 ? REPORT_UNMEASURED : value; }

static const char *text_of(struct arena *arena, const char *field, size_t capacity) {
  return utf8_valid(arena, arena_printf(arena, "%.*s", (int)capacity, field));
}

static struct report_ending *member_ending(struct arena *arena, const struct job_member *from,
                                           bool kills_are_counted) {
  int status = from->wait_status;
  if (status >= 0 && !WIFSIGNALED(status))
    return new_ending(arena, WEXITSTATUS(status), REPORT_UNMEASURED);
  bool near_kill = from->flags & MEMBER_NEAR_KILL;
  if (status < 0 && !near_kill) return NULL;
  /* Without a status, job_tie takes this back if the process marked an exit. */
  struct report_ending *ending =
      new_ending(arena, REPORT_UNMEASURED, status < 0 ? REPORT_UNMEASURED : WTERMSIG(status));
  ending->oom_killed = near_kill && (status < 0 || ending->signal == SIGKILL);
  ending->cause_unknown = ending->signal == SIGKILL && !kills_are_counted;
  return ending;
}

static struct report_member read_member(struct arena *arena, const struct job_member *from,
                                        bool kills_are_counted) {
  return (struct report_member){
      .pid = not_below_zero(from->pid),
      .parent_pid = figure(from->parent_pid),
      .command = secrets_mask(arena, text_of(arena, from->command, sizeof from->command),
                              SECRETS_IN_COMMAND),
      .forked = from->flags & MEMBER_FORKED,
      .first_ns = figure(from->first_ns),
      .last_ns = figure(from->last_ns),
      .ended_ns = figure(from->ended_ns),
      .ending = member_ending(arena, from, kills_are_counted),
      .rss_bytes = figure(from->rss_bytes),
      .pss_bytes = figure(from->pss_bytes),
      .private_bytes = figure(from->private_bytes),
      .peak_rss_bytes = figure(from->peak_rss_bytes),
      .peak_pss_bytes = figure(from->peak_pss_bytes),
      .peak_private_bytes = figure(from->peak_private_bytes),
      .pss_at_peak_bytes = figure(from->pss_at_peak_bytes),
      .pss_at_kill_bytes = figure(from->pss_at_kill_bytes),
      .inherited_bytes = figure(from->inherited_bytes),
      .copied_bytes = figure(from->copied_bytes)};
}

static struct report_charge read_charge(const struct job_charge *from,
                                        const struct job_charge_rest *rest) {
  return (struct report_charge){
      figure(from->used_bytes),  figure(from->anonymous_bytes),        figure(from->shared_bytes),
      figure(from->cache_bytes), figure(rest->reclaimable_slab_bytes), figure(rest->locked_bytes),
      figure(rest->swap_bytes)};
}

static struct report_cgroup *read_cgroup(struct arena *arena, const struct job_header *from) {
  if (from->cgroup_version <= 0) return NULL;
  struct report_cgroup *cgroup = ARENA_NEW(arena, struct report_cgroup, 1);
  *cgroup = (struct report_cgroup){.version = from->cgroup_version,
                                   .other_processes = figure(from->other_processes),
                                   .at_start = read_charge(&from->at_start, &from->rest_at_start),
                                   .last = read_charge(&from->now, &from->rest_now),
                                   .fullest = read_charge(&from->fullest, &from->rest_fullest),
                                   .kill_ns = figure(from->kill_ns),
                                   .high_bytes = figure(from->high_bytes),
                                   .throttles = figure(from->throttles),
                                   .swap_limit_bytes = figure(from->swap_limit_bytes),
                                   .peak_swap_bytes = figure(from->peak_swap_bytes),
                                   .kills_whole_group = from->kills_whole_group > 0,
                                   .rise_bytes = not_below_zero(from->rise_bytes)};
  if (from->kill_ns >= 0)
    *(cgroup->at_kill = ARENA_NEW(arena, struct report_charge, 1)) =
        read_charge(&from->at_kill, &from->rest_at_kill);
  return cgroup;
}

/* A point may hold an estimate that was later found too high, and taken out of the peak. */
static void read_points(struct arena *arena, const struct job_header *from,
                        struct report_job *job) {
  job->interval_ns = from->interval_ns;
  job->point_count = (size_t)from->point_count;
  job->pss_points = ARENA_NEW(arena, int64_t, job->point_count);
  job->held_points = ARENA_NEW(arena, int64_t, job->point_count);
  int64_t pss = REPORT_UNMEASURED, held = REPORT_UNMEASURED;
  for (size_t i = 0; i < job->point_count; i++) {
    /* Between two readings the earlier one stands. */
    if (from->pss_points[i] >= 0) pss = LESSER(from->pss_points[i], job->peak_pss_bytes);
    if (from->held_points[i] >= 0) held = from->held_points[i];
    job->pss_points[i] = pss;
    job->held_points[i] = held;
  }
}

const char *job_read(struct arena *arena, const void *file, size_t bytes, struct report_job **job) {
  const size_t first_bytes = offsetof(struct job_header, rest_at_start);
  const struct job_header *from = file;
  if (bytes < first_bytes) return "it is truncated";
  if (memcmp(from->magic, JOB_MAGIC, sizeof from->magic) != 0) return "it is not a job file";
  if (from->header_bytes < first_bytes || from->member_bytes < sizeof(struct job_member) ||
      (from->header_bytes | from->member_bytes) % sizeof(int64_t) || from->header_bytes > bytes ||
      from->point_count < 0 || from->point_count > JOB_POINTS || from->interval_ns <= 0)
    return "it is damaged";
  /* What an older header lacks was not measured. */
  from = memcpy(memset(ARENA_NEW(arena, struct job_header, 1), -1, sizeof *from), file,
                LESSER(from->header_bytes, sizeof *from));
  struct report_job *to = *job = ARENA_NEW(arena, struct report_job, 1);
  *to = (struct report_job){.host = text_of(arena, from->host, sizeof from->host),
                            .first_pid = figure(from->first_pid),
                            .start_unix_ns = figure(from->start_unix_ns),
                            .read_ns = not_below_zero(from->read_ns),
                            .finished = from->finished,
                            .pss_bytes = figure(from->pss_bytes),
                            .peak_pss_bytes = figure(from->peak_pss_bytes),
                            .peak_ns = figure(from->peak_ns),
                            .peak_estimated = from->peak_estimated,
                            .limit_bytes = figure(from->limit_bytes),
                            .oom_kills = figure(from->oom_kills),
                            .counts_kills = from->oom_kills >= 0 && from->lost_kill_count <= 0,
                            .file = {.due_unix_ns = from->due_unix_ns,
                                     .inode = from->inode,
                                     .copied_unix_ns = REPORT_UNMEASURED},
                            .cgroup = read_cgroup(arena, from),
                            .forgotten_members = not_below_zero(from->forgotten_members),
                            .monitor_cpu_ns = figure(from->cpu_ns),
                            .open_shared_bytes = not_below_zero(from->shared_files_bytes)};
  /* A file that is being written may not have its newest members yet. */
  size_t count = LESSER(from->member_count, (bytes - from->header_bytes) / from->member_bytes);
  for (size_t i = 0; i < LESSER(count, JOB_MAX_MEMBERS); i++) {
    const void *member = (const char *)file + from->header_bytes + i * from->member_bytes;
    *ARENA_APPEND(arena, to->members, to->member_count) =
        read_member(arena, member, to->counts_kills);
  }
  for (const struct job_shared_file *at = from->shared_files;
       at < from->shared_files + JOB_SHARED_FILES && at->bytes > 0; at++)
    *ARENA_APPEND(arena, to->shared_files, to->shared_file_count) =
        (struct report_shared_file){text_of(arena, at->path, sizeof at->path), at->bytes,
                                    at->pid > 0 ? at->pid : REPORT_UNMEASURED};
  read_points(arena, from, to);
  return NULL;
}
