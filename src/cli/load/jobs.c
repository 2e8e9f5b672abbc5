#include "cli/load/jobs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "cli/common/cli.h"
#include "cli/common/proc.h"
#include "features/job/analyse.h"
#include "features/job/format.h"
#include "features/job/read.h"
#include "features/resident/model.h"

enum { MAX_FILE_BYTES = 4 << 20 };

void jobs_note_capture(struct arena *arena, struct job_folders *folders, const char *path,
                       bool from_folder) {
  const char *slash = strrchr(path, '/');
  const char *folder = slash ? arena_printf(arena, "%.*s", (int)(slash + 1 - path), path) : "./";
  for (size_t i = 0; i < folders->count; i++)
    if (strcmp(folders->items[i].path, folder) == 0) return;
  *ARENA_APPEND(arena, folders->items, folders->count) = (struct job_folder){folder, from_folder};
}

static struct report_job *read_job(struct arena *arena, const char *path) {
  int fd = open(path, O_RDONLY | O_NONBLOCK);
  /* The lock is tested first: once it is free, what is read is final. */
  struct flock lock = {.l_type = F_RDLCK};
  bool is_locked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  void *file = fd < 0 ? NULL : malloc(MAX_FILE_BYTES);
  ssize_t bytes = file ? read(fd, file, MAX_FILE_BYTES) : -1;
  struct report_job *job = NULL;
  /* An empty one has only just been made, and another user's is none of this run's. */
  const char *problem = bytes < 0 ? (errno == EACCES ? NULL : strerror(errno))
                        : bytes   ? job_read(arena, file, (size_t)bytes, &job)
                                  : NULL;
  if (problem) cli_say("cannot read %s: %s", path, problem);
  struct stat status;
  if (job) job->file.is_locked = is_locked;
  if (job && job->file.inode >= 0 && fstat(fd, &status) == 0 &&
      (int64_t)(status.st_ino & INT64_MAX) != job->file.inode)
    job->file.copied_unix_ns = status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
  free(file);
  if (fd >= 0) close(fd);
  return job;
}

struct jobs {
  struct loaded_job {
    struct report_job *job;
    bool is_whole;
  } * items;
  size_t count;
};

static void read_folder(struct arena *arena, const struct job_folder *folder, struct jobs *jobs) {
  DIR *listing = opendir(folder->path);
  if (!listing) return;
  for (const struct dirent *entry; (entry = readdir(listing));) {
    if (fnmatch(JOB_PATTERN, entry->d_name, 0) != 0) continue;
    struct report_job *job =
        read_job(arena, arena_printf(arena, "%s%s", folder->path, entry->d_name));
    if (job)
      *ARENA_APPEND(arena, jobs->items, jobs->count) = (struct loaded_job){job, folder->is_whole};
  }
  closedir(listing);
}

static int by_latest_start(const void *a, const void *b) {
  return COMPARE(((const struct loaded_job *)b)->job->start_unix_ns,
                 ((const struct loaded_job *)a)->job->start_unix_ns);
}

static void advise(struct arena *arena, struct report_job *job, jobs_whole *whole,
                   struct report *report) {
  const struct report_member *copier = job_find_copier(job);
  struct report_process *end = report->processes + report->process_count, *its = NULL;
  for (struct report_process *at = report->processes; copier && at < end; at++)
    if (at->ties->member == copier ||
        (!its && at->ties->job == job && at->pid == copier->parent_pid &&
         at->state != STATE_REPLACED))
      its = at;
  job_advise(arena, job, its ? whole(arena, its) : NULL);
  for (struct report_process *at = report->processes; at < end; at++)
    if (at->main && at->ties->job == job && !at->outline_of) job_share_advice(arena, job, at);
}

void jobs_attach(struct arena *arena, const struct job_folders *folders, jobs_whole *whole,
                 struct report *report) {
  struct jobs jobs = {0};
  for (size_t i = 0; i < folders->count; i++) read_folder(arena, &folders->items[i], &jobs);
  arena_sort(arena, jobs.items, jobs.count, sizeof *jobs.items, by_latest_start);
  for (const struct loaded_job *at = jobs.items; at < jobs.items + jobs.count; at++) {
    job_tie(arena, at->job, report);
    for (size_t i = 0; i < at->job->member_count && !at->is_whole; i++)
      at->job->members[i].watched = true;
  }
  job_tie_signals(arena, report);
  job_mark_mains(arena, report);
  for (size_t i = 0; i < jobs.count; i++) job_judge(arena, jobs.items[i].job, report);
  for (size_t i = 0; i < jobs.count; i++) advise(arena, jobs.items[i].job, whole, report);
  for (size_t i = 0; i < report->process_count; i++)
    if (!report->processes[i].outline_of) job_warn_of_unknown_end(arena, &report->processes[i]);
}

void jobs_tell_of_unrecorded(struct arena *arena, const char *folder, const char *path,
                             bool has_earlier) {
  struct report_job *job = read_job(arena, path);
  const char *why = job && !job->member_count
                        ? "its program did not start"
                        : "its program could not be watched, or ended before it was";
  if (job && job->member_count && *job->members->command)
    why = arena_printf(arena, "%s (%s)", why, job->members->command);
  cli_say("%s holds no captures%s: %s%s", folder, has_earlier ? " of its latest run" : "", why,
          has_earlier ? ". --run N takes an earlier run" : "");
  if (!job) return;
  job_judge(arena, job, &(struct report){0});
  job_advise(arena, job, NULL);
  if (job->advice_count) cli_say("%s", job->advice->text);
}

void jobs_read_now(struct arena *arena, struct report_process *process, bool runs_here) {
  const struct report_resident *last = process->resident_now;
  struct report_rss_reading reading = {REPORT_UNMEASURED};
  struct proc_totals totals;
  if (runs_here && proc_read_totals((pid_t)process->pid, &totals)) {
    reading = (struct report_rss_reading){totals.anonymous_bytes + totals.mapped_bytes,
                                          sys_clock_ns(CLOCK_REALTIME)};
    process->peak_rss_bytes = GREATER(process->peak_rss_bytes, totals.peak_rss_bytes);
  } else if (last && last->moment.at_ns >= 0) {
    reading =
        (struct report_rss_reading){last->rss_bytes, process->start_unix_ns + last->moment.at_ns};
  }
  if (reading.rss_bytes >= 0 && reading.unix_ns >= 0)
    *(process->ties->latest = ARENA_NEW(arena, struct report_rss_reading, 1)) = reading;
}
