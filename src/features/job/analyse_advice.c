#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/job/analyse.h"
#include "features/lines/model.h"

enum { NAMED_MEMBERS = 3 };
/* A fork of an interpreter copies some tens of MiB whatever it does. */
static const int64_t min_copied_bytes = 32 * MIB;
static const int64_t min_shared_bytes = 32 * MIB;

static void add(struct arena *arena, struct report_job *job, const char *id, const char *text) {
  *ARENA_APPEND(arena, job->advice, job->advice_count) = (struct report_advice){id, text};
}

static void put_victims(struct buffer *text, const struct report_job *job, size_t count) {
  size_t named = 0;
  buffer_printf(text, "Out of memory: the kernel killed pid%s", count > 1 ? "s" : "");
  for (size_t i = 0; i < job->member_count && named < NAMED_MEMBERS; i++)
    if (job_was_oom_killed(job->members[i].ending))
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
               {"page cache", charge->page_cache_bytes}};
  for (size_t i = 0, shown = 0; i < COUNT_OF(parts); i++)
    if (parts[i].bytes >= 0)
      buffer_printf(text, "%s %s %s", shown++ ? "," : ":", number_bytes(parts[i].bytes).text,
                    parts[i].name);
  buffer_puts(text, ".");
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
  for (size_t i = 0; i < job->member_count; i++)
    victims += job_was_oom_killed(job->members[i].ending);
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || !cgroup->at_kill || (!victims && cgroup->shared)) return;
  struct buffer text = {.arena = arena};
  if (victims) {
    put_victims(&text, job, victims);
  } else {
    buffer_puts(&text, "Out of memory: the kernel killed a process that no reading had seen");
  }
  put_limit(&text, job);
  put_charge(&text, cgroup->at_kill, cgroup->kill_ns);
  put_holders(&text, job);
  int64_t rest = job->limit_bytes - report_held_by_cgroup(cgroup->at_kill);
  if (job->limit_bytes > 0 && rest > job->limit_bytes / 10)
    buffer_printf(&text, " Either the last %s went after that reading, or the machine ran out.",
                  number_bytes(rest).text);
  add(arena, job, "oom_killed", text.text);
}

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
  add(arena, job, "shared_memory", text.text);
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

static bool has_interpreter(const struct report_process *process) {
  for (size_t i = 0; process && i < process->space_count; i++)
    if (process->spaces[i].kind == SPACE_SAMPLED) return true;
  return false;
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
  buffer_puts(
      &text,
      has_interpreter(copier)
          ? " The interpreter writes a reference count whenever it reads an object, so keep large "
            "data in an array, a tensor or a columnar table, not in lists or dicts."
          : " Leave inherited data unchanged, or put what all must write in a shared mapping.");
  add(arena, job, "copy_on_write", text.text);
}

void job_advise(struct arena *arena, struct report_job *job, const struct report_process *copier) {
  advise_on_kill(arena, job);
  advise_on_shared_files(arena, job);
  advise_on_copies(arena, job, copier);
}

void job_share_advice(struct arena *arena, const struct report_job *job,
                      struct report_process *process) {
  for (size_t i = 0; i < job->advice_count; i++)
    report_advise(arena, process, job->advice[i].id, "%s", job->advice[i].text);
}

bool job_is_notable(const struct report_job *job) {
  return job->advice_count || job->oom_kills > 0 ||
         (job->cgroup && job->limit_bytes > 0 &&
          report_held_by_cgroup(&job->cgroup->fullest) > job->limit_bytes / 2);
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
