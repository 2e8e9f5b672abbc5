#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/job/analyse.h"
#include "features/lines/model.h"
#include "report/model/engine.h"

/* A fork of an interpreter copies some tens of MiB whatever it does. */
static const int64_t min_copied_bytes = 32 * MIB;
/* Libraries keep small files of their own in shared memory. */
static const int64_t min_shared_bytes = 32 * MIB;

/* Files that no member was seen to have open may be another program's, unless the cgroup's figure
 * bears them out. */
static void advise_on_shared_files(struct arena *arena, struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  const struct report_charge *charge = !cgroup           ? NULL
                                       : cgroup->at_kill ? cgroup->at_kill
                                                         : &cgroup->fullest;
  int64_t charged = 0;
  if (charge && (!cgroup->shared || cgroup->at_kill))
    charged =
        charge->shared_memory_bytes - (cgroup->at_kill ? 0 : cgroup->at_start.shared_memory_bytes);
  const struct report_shared_file *largest = job->shared_file_count ? job->shared_files : NULL;
  if (largest && largest->pid < 0 && largest->bytes > charged + MIB) largest = NULL;
  int64_t bytes = GREATER(GREATER(charged, job->open_shared_bytes), largest ? largest->bytes : 0);
  if (charged > 0 && cgroup->at_kill) bytes = charged; /* the files may have grown since */
  /* Short of a kill, what a process maps is its own report's matter. */
  bool at_kill = cgroup && cgroup->at_kill;
  if (bytes < GREATER(min_shared_bytes, job->peak_pss_bytes / 5) ||
      (!at_kill && (!largest || largest->bytes < min_shared_bytes)))
    return;
  struct buffer text = {.arena = arena};
  buffer_printf(&text, "Shared memory held %s", number_bytes(bytes).text);
  if (at_kill && job->limit_bytes > 0)
    buffer_printf(&text, ", %s of the limit",
                  number_percent(report_ratio(bytes, job->limit_bytes)).text);
  buffer_puts(&text, ".");
  if (largest) {
    buffer_printf(&text, " The largest file is %s, with %s", largest->path,
                  number_bytes(largest->bytes).text);
    if (largest->pid >= 0)
      buffer_printf(&text, ", which pid %lld had open", (long long)largest->pid);
    buffer_puts(&text, ".");
  }
  buffer_puts(&text,
              " Files in /dev/shm or another tmpfs count against the limit until they are deleted, "
              "and are in no heap. Write them to a disk, or delete them sooner.");
  job_add_advice(arena, job, "shared_memory", text.text);
}

static bool copied_much(const struct report_member *member) {
  return member->copied_bytes >= GREATER(min_copied_bytes, member->inherited_bytes / 50);
}

const struct report_member *job_find_copier(const struct report_job *job) {
  const struct report_member *most = NULL;
  for (const struct report_member *at = job->members; at < job->members + job->member_count; at++)
    if (copied_much(at) && (!most || at->copied_bytes > most->copied_bytes)) most = at;
  return most;
}

static const struct report_line *largest_line(const struct report_process *process,
                                              enum space_kind kind) {
  const struct report_line *largest = NULL;
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++)
    for (size_t i = 0; space->kind == kind && i < space->line_count; i++)
      if (!space->lines[i].is_import &&
          (!largest || space->lines[i].figures.held_bytes > largest->figures.held_bytes))
        largest = &space->lines[i];
  return largest;
}

static const char *remedy_for_copies(const struct report_process *copier) {
  ENGINES_EACH(engine) {
    if (copier && engine->copies_remedy && engine_ran(engine, copier)) return engine->copies_remedy;
  }
  return "Leave inherited data unchanged, or put what all must write in a shared mapping.";
}

/* Which pages were copied is not seen, so this names the line that holds enough to explain them.
 * An interpreter's objects come first: reading one writes to it, and reading an array does not. */
static void put_origin(struct buffer *text, const struct report_process *copier,
                       int64_t copied_bytes) {
  const struct report_line *line = largest_line(copier, SPACE_SAMPLED);
  if (!line || line->figures.held_bytes < copied_bytes / 3) line = largest_line(copier, SPACE_HOST);
  if (!line || line->figures.held_bytes < copied_bytes / 3) return;
  buffer_printf(text, " The pages most likely hold the %s that %s made.",
                number_bytes(line->figures.held_bytes).text,
                report_place_label(text->arena, &line->place));
}

/* Workers of different epochs never hold their copies together. */
static void advise_on_copies(struct arena *arena, struct report_job *job,
                             const struct report_process *copier) {
  const struct report_member *most = job_find_copier(job);
  if (!most) return;
  int64_t total = 0, count = 0;
  for (const struct report_member *at = job->members; at < job->members + job->member_count; at++)
    if (copied_much(at) && at->first_ns <= most->last_ns && at->last_ns >= most->first_ns)
      total += at->copied_bytes, count++;
  struct buffer text = {.arena = arena};
  if (count > 1) {
    buffer_printf(
        &text,
        "Copy-on-write: %lld forked workers made about %s private without allocating it, %s each.",
        (long long)count, number_bytes(total).text, number_bytes(total / count).text);
  } else {
    buffer_printf(&text,
                  "Copy-on-write: the forked worker with pid %lld made about %s private without "
                  "allocating it.",
                  (long long)most->pid, number_bytes(most->copied_bytes).text);
  }
  buffer_puts(&text, " A worker copies each inherited page that it writes to.");
  if (copier && copier->pid == most->pid) put_origin(&text, copier, most->copied_bytes);
  buffer_printf(&text, " %s", remedy_for_copies(copier));
  job_add_advice(arena, job, "copy_on_write", text.text);
}

void job_advise(struct arena *arena, struct report_job *job, const struct report_process *copier) {
  job_advise_on_cgroup(arena, job);
  advise_on_shared_files(arena, job);
  advise_on_copies(arena, job, copier);
}

void job_share_advice(struct arena *arena, const struct report_job *job,
                      struct report_process *process) {
  for (size_t i = 0; i < job->advice_count; i++)
    report_advise(arena, process, job->advice[i].id, "%s", job->advice[i].text);
}

void job_drop_advice(struct arena *arena, struct report_process *process) {
  const struct report_job *job = process->ties->job;
  const struct report_advice *all = process->advice;
  size_t count = process->advice_count;
  process->advice = NULL;
  process->advice_count = 0;
  for (size_t i = 0; i < count; i++) {
    bool is_jobs = false;
    for (size_t j = 0; job && j < job->advice_count; j++)
      is_jobs |= strcmp(all[i].text, job->advice[j].text) == 0;
    if (!is_jobs) *ARENA_APPEND(arena, process->advice, process->advice_count) = all[i];
  }
}
