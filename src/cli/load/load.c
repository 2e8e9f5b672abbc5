#include "cli/load/load.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sys.h"
#include "cli/common/cli.h"
#include "cli/common/output.h"
#include "cli/load/jobs.h"
#include "cli/load/json.h"
#include "cli/load/own.h"
#include "cli/load/packs.h"
#include "cli/load/runs.h"
#include "cli/symbols/symbolise.h"
#include "features/dry_run/analyse.h"
#include "features/job/analyse.h"
#include "features/job/format.h"
#include "report/report.h"

enum { MAX_FOLDER_DEPTH = 3 };
/* With more files than this, each is read as an outline, and in full only when it is shown. */
enum { CROWD = 32 };

/* gVisor has no boot id, and gives each process other numbers for its namespaces. Its sandboxes
 * differ in the time of day at which their monotonic clocks began. */
static bool shares_our_clock(const struct capture_header *header) {
  enum { TOLERANCE_NS = 50000000 };
  uint64_t theirs = (uint64_t)header->start_unix_ns - (uint64_t)header->start_clock_ns;
  uint64_t ours = (uint64_t)(sys_clock_ns(CLOCK_REALTIME) - sys_clock_ns(CLOCK_MONOTONIC));
  return theirs - ours < TOLERANCE_NS || ours - theirs < TOLERANCE_NS;
}

/* A process that left no mark is running only if it can be found. Where we cannot look, it is not
 * called dead. */
static void find_state(const struct capture_header *header, struct report_process *process) {
  char host[sizeof header->host] = "", boot_id[SYS_BOOT_ID_BYTES];
  struct stat namespace = {0};
  gethostname(host, sizeof host - 1);
  sys_boot_id(boot_id);
  stat("/proc/self/ns/pid", &namespace);
  bool same_host = strncmp(host, header->host, sizeof host) == 0;
  bool same_boot = strncmp(boot_id, header->boot_id, sizeof boot_id) == 0;
  /* Hosts can share a name. Another boot was this host's only if it came before the present one. */
  bool before_boot =
      header->start_unix_ns < sys_clock_ns(CLOCK_REALTIME) - sys_clock_ns(CLOCK_BOOTTIME);
  bool can_look = !*boot_id   ? same_boot && shares_our_clock(header)
                  : same_boot ? namespace.st_ino == header->pid_namespace
                              : before_boot;
  if (!same_host || !header->start_ticks || !can_look) {
    process->ties->is_out_of_sight = true;
  } else if (same_boot && sys_start_ticks(header->pid) == header->start_ticks) {
    process->duration_ns = sys_clock_ns(CLOCK_MONOTONIC) - header->start_clock_ns;
  } else {
    process->state = STATE_DIED;
  }
}

/* memspy writes every byte of a capture, though a copy may turn runs of zeros into holes. A sparse
 * file could otherwise claim any amount of memory and time. */
static bool is_mostly_holes(int fd, off_t bytes) {
  off_t stored = 0, at = 0;
  while ((at = lseek(fd, at, SEEK_DATA)) >= 0 && at < bytes) {
    off_t hole = lseek(fd, at, SEEK_HOLE);
    if (hole <= at) return false;
    stored += LESSER(hole, bytes) - at;
    at = hole;
  }
  return (bytes - 16 * MIB) / 8 > stored;
}

/* Reads in pieces, since one call gives less than 2 GiB. `to` is zeroed, so the holes of a sparse
 * copy are skipped. Returns NULL, or why not all was read. */
static const char *read_start(int fd, char *to, off_t bytes) {
  for (off_t at = 0; at < bytes;) {
    ssize_t count = pread(fd, to + at, (size_t)LESSER(bytes - at, 16 * MIB), at);
    if (count <= 0) return count ? strerror(errno) : "it is truncated";
    off_t data = lseek(fd, at + count, SEEK_DATA);
    at = GREATER(at + count, data);
  }
  return NULL;
}

/* The file's size is taken after its header is read. In the other order, a capture that grew in
 * between would look truncated. */
static const char *read_capture(struct arena *arena, int fd, struct report_process *process) {
  struct capture_header header = {0};
  struct stat status;
  if (pread(fd, &header, sizeof header, 0) < 0 || fstat(fd, &status) < 0) return strerror(errno);
  const char *problem = report_check_header(&header, (size_t)status.st_size);
  if (problem) return problem;
  if (is_mostly_holes(fd, (off_t)header.used_bytes)) return "it is damaged: most of it is missing";

  char *capture = calloc(header.used_bytes, 1);
  if (!capture) return strerror(errno);
  problem = read_start(fd, capture, (off_t)header.used_bytes);
  if (!problem) {
    header.file_bytes = header.used_bytes;
    problem = report_read_with(arena, memcpy(capture, &header, sizeof header), header.used_bytes,
                               (struct report_choices){symbolise_stack, own_packages()}, process);
  }
  free(capture);
  if (!problem && process->state == STATE_RUNNING) find_state(&header, process);
  if (!problem && process->state == STATE_RUNNING)
    jobs_read_now(arena, process, process->duration_ns >= 0);
  return problem;
}

/* Only a process that has marked its end is in a pack. */
static const char *read_packed(struct arena *arena, const char *path,
                               struct report_process *process) {
  size_t bytes;
  void *capture = packs_take(path, &bytes);
  if (!capture)
    return errno == EBADMSG ? "its entry in the pack of helpers is damaged" : strerror(errno);
  const char *problem = report_read_with(
      arena, capture, bytes, (struct report_choices){symbolise_stack, own_packages()}, process);
  free(capture);
  return problem;
}

static const char *read_capture_at(struct arena *arena, const char *path,
                                   struct report_process *process) {
  int fd = open(path, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return errno == ENOENT ? read_packed(arena, path, process) : strerror(errno);
  const char *problem = read_capture(arena, fd, process);
  close(fd);
  return problem;
}

static const char *copy(struct arena *arena, const char *text) {
  return arena_printf(arena, "%s", text);
}

/* Who the process is, and the totals of its spaces. */
static struct report_process outline(struct arena *arena, const struct report_process *whole,
                                     const char *path) {
  struct report_process kept = {.pid = whole->pid,
                                .parent_pid = whole->parent_pid,
                                .rank = whole->rank,
                                .command = copy(arena, whole->command),
                                .host = copy(arena, whole->host),
                                .job = copy(arena, whole->job),
                                .state = whole->state,
                                .forked = whole->forked,
                                .peak_rss_bytes = whole->peak_rss_bytes,
                                .peak_rss_is_final = whole->peak_rss_is_final,
                                .start_unix_ns = whole->start_unix_ns,
                                .duration_ns = whole->duration_ns,
                                .origin_pid = whole->origin_pid,
                                .origin_unix_ns = whole->origin_unix_ns,
                                .outline_of = path};
  for (const struct report_space *at = whole->spaces; at < whole->spaces + whole->space_count; at++)
    *ARENA_APPEND(arena, kept.spaces, kept.space_count) =
        (struct report_space){.name = copy(arena, at->name),
                              .kind = at->kind,
                              .source = at->source,
                              .peak_bytes = at->peak_bytes,
                              .peak_error_bytes = at->peak_error_bytes,
                              .before_teardown_bytes = at->before_teardown_bytes,
                              .live_bytes = at->live_bytes};
  job_outline(arena, whole, &kept);
  return kept;
}

static const char *load_capture(struct arena *arena, const char *path, bool as_outline,
                                struct report *report) {
  struct report_process process = {0};
  struct arena scratch = cli_arena();
  const char *problem = read_capture_at(as_outline ? &scratch : arena, path, &process);
  if (!problem && as_outline) {
    /* An outline would lack what shows that it is minor, or what the verdict on a dry run needs. */
    if (report_is_minor(&process) || dry_run_has_evidence(&process)) {
      problem = read_capture_at(arena, path, &process);
    } else {
      process = outline(arena, &process, path);
    }
  }
  arena_free(&scratch);
  /* With the variables exported in a shell, this very program is being watched. */
  if (!problem &&
      !(process.pid == getpid() && process.state == STATE_RUNNING && process.duration_ns >= 0))
    *ARENA_APPEND(arena, report->processes, report->process_count) = process;
  return problem;
}

struct report_process *load_whole(struct arena *arena, struct report_process *process) {
  if (!process->outline_of) return process;
  struct report_process *whole = ARENA_NEW(arena, struct report_process, 1);
  const char *problem = read_capture_at(arena, process->outline_of, whole);
  if (problem) cli_fail("cannot read %s: %s", process->outline_of, problem);
  job_restore(arena, process, whole);
  if (process->dry_run) whole->dry_run = process->dry_run;
  job_warn_of_unknown_end(arena, whole);
  return whole;
}

struct files {
  struct file {
    const char *path;
    bool is_capture;
    int64_t changed_s;
    bool from_folder;
  } * items;
  size_t count, failures;
};

/* By its name or, if it was renamed, by its first bytes. A pipe can only bring JSON. */
static bool is_capture(const char *path) {
  if (fnmatch("*" CAPTURE_EXTENSION, path, 0) == 0) return true;
  char magic[sizeof CAPTURE_MAGIC] = "";
  struct stat status;
  int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
  if (fd < 0) return false;
  bool found = read(fd, magic, sizeof magic - 1) > 0 && strcmp(magic, CAPTURE_MAGIC) == 0;
  close(fd);
  return found;
}

static void find_in_folder(struct arena *arena, const char *path, const char *pattern, int depth,
                           struct files *files) {
  FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL);
  if (!walk) cli_fail("cannot read %s: %s", path, strerror(errno));
  for (FTSENT *entry; (entry = fts_read(walk));) {
    /* A hidden folder is not entered, but may be the mark of a lost capture. */
    bool is_hidden = entry->fts_level && *entry->fts_name == '.';
    if (entry->fts_info == FTS_D && (is_hidden || entry->fts_level >= depth))
      fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info == FTS_D && !is_hidden) continue;
    if (entry->fts_info == FTS_DNR) {
      cli_say("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
      files->failures++;
    } else if (entry->fts_info != FTS_DP && fnmatch(pattern, entry->fts_name, FNM_PERIOD) == 0) {
      *ARENA_APPEND(arena, files->items, files->count) =
          (struct file){copy(arena, entry->fts_path), is_capture(entry->fts_path),
                        entry->fts_info == FTS_F ? entry->fts_statp->st_mtime : 0, true};
    }
  }
  fts_close(walk);
}

/* `memspy run` starts before its program, so a job that is younger than every family has none. The
 * time is taken from the file's name, since on a full disk the file is empty. */
bool load_tell_of_unrecorded(struct arena *arena, const char *path, const struct report *report) {
  struct files jobs = {0};
  struct stat status;
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
    find_in_folder(arena, path, JOB_PATTERN, MAX_FOLDER_DEPTH, &jobs);
  int64_t latest_unix_ns = 0;
  for (size_t i = 0; i < report->process_count; i++)
    latest_unix_ns = GREATER(latest_unix_ns, report->processes[i].origin_unix_ns);
  const char *latest = NULL;
  for (const struct file *at = jobs.items; at < jobs.items + jobs.count; at++) {
    int64_t start_unix_ns = strtoll(strrchr(at->path, '-') + 1, NULL, 16);
    if (start_unix_ns > latest_unix_ns) latest = at->path, latest_unix_ns = start_unix_ns;
  }
  if (latest) jobs_tell_of_unrecorded(arena, path, latest, report->process_count > 0);
  return latest;
}

/* Puts the captures that a pack holds in its place. A helper that is packed while the folder is
 * listed is found once or twice, since packs are read after the listing. */
static void open_packs(struct arena *arena, struct files *files) {
  struct files opened = {.failures = files->failures};
  for (const struct file *file = files->items; file < files->items + files->count; file++) {
    if (!packs_is_one(file->path)) {
      *ARENA_APPEND(arena, opened.items, opened.count) = *file;
      continue;
    }
    struct packed_paths paths = {0};
    const char *problem = packs_list(arena, file->path, &paths);
    if (problem) cli_say("cannot read %s: %s", file->path, problem);
    opened.failures += problem != NULL;
    for (size_t i = 0; i < paths.count; i++)
      *ARENA_APPEND(arena, opened.items, opened.count) =
          (struct file){paths.items[i], true, file->changed_s, file->from_folder};
  }
  *files = opened;
}

static void find_files(struct arena *arena, const char *path, bool or_json, struct files *files) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
    *ARENA_APPEND(arena, files->items, files->count) = (struct file){path, is_capture(path)};
    return;
  }
  size_t before = files->count + files->failures;
  find_in_folder(arena, path, "*" CAPTURE_EXTENSION, MAX_FOLDER_DEPTH, files);
  if (!or_json || files->count + files->failures > before) return;
  find_in_folder(arena, path, "*.json", 1, files); /* the ranks' exit reports */
  if (files->count + files->failures > before) return;
  if (!load_tell_of_unrecorded(arena, path, &(struct report){0}))
    cli_say("%s holds no captures", path);
  files->failures++;
}

static int by_name_then_newest(const void *a, const void *b) {
  const struct file *first = a, *second = b;
  int order = strcmp(basename(first->path), basename(second->path));
  return order ? order : COMPARE(second->changed_s, first->changed_s);
}

static int by_start(const void *a, const void *b) {
  const struct report_process *first = a, *second = b;
  return COMPARE(first->start_unix_ns, second->start_unix_ns);
}

/* Folders that were copied together can hold a capture twice, under the same name. */
static bool repeats_previous(const struct report *report) {
  const struct report_process *last = &report->processes[report->process_count - 1];
  return report->process_count > 1 && last[-1].pid == last->pid &&
         last[-1].start_unix_ns == last->start_unix_ns;
}

static size_t load_files(struct arena *arena, struct files *files, bool outlines,
                         struct report *report) {
  open_packs(arena, files);
  arena_sort(arena, files->items, files->count, sizeof *files->items, by_name_then_newest);
  struct job_folders folders = {0};
  for (const struct file *file = files->items; file < files->items + files->count; file++) {
    if (file->is_capture) jobs_note_capture(arena, &folders, file->path, file->from_folder);
    if (!file->is_capture) own_refuse_saved(file->path);
    size_t before = report->process_count;
    const char *problem =
        file->is_capture ? load_capture(arena, file->path, outlines && files->count > CROWD, report)
                         : saved_read(arena, file->path, report);
    if (problem) cli_say("cannot read %s: %s", file->path, problem);
    files->failures += problem != NULL;
    if (file->is_capture && file > files->items && report->process_count > before &&
        strcmp(basename(file[-1].path), basename(file->path)) == 0 && repeats_previous(report))
      report->process_count--;
  }
  arena_sort(arena, report->processes, report->process_count, sizeof *report->processes, by_start);
  jobs_attach(arena, &folders, load_whole, report);
  dry_run_judge_all(arena, report);
  return files->failures;
}

size_t load_captures(struct arena *arena, const char *path, struct report *report) {
  struct files files = {0};
  find_files(arena, path, false, &files);
  return load_files(arena, &files, false, report);
}

/* The first process of the family that began at `origin_unix_ns`, or NULL. */
static struct report_process *first_of_family(struct report *report, int64_t origin_unix_ns) {
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].origin_unix_ns == origin_unix_ns) return &report->processes[i];
  return NULL;
}

/* Warns of the processes that could not write a capture. Returns false if they are all that is left
 * of a run later than the one in `report`. */
static bool note_lost_captures(struct arena *arena, const struct load_request *request,
                               struct report *report) {
  struct files marks = {0};
  struct stat status;
  for (size_t i = 0; i < request->path_count; i++)
    if (stat(request->paths[i], &status) == 0 && S_ISDIR(status.st_mode))
      find_in_folder(arena, request->paths[i], CAPTURE_LOST_PATTERN, MAX_FOLDER_DEPTH, &marks);
  size_t *counts = ARENA_NEW(arena, size_t, report->process_count);
  bool is_latest = true;
  for (size_t i = 0; i < marks.count; i++) {
    int64_t origin_unix_ns = strtoll(basename(marks.items[i].path) + 1, NULL, 16);
    const struct report_process *first = first_of_family(report, origin_unix_ns);
    if (first) counts[first - report->processes]++;
    is_latest &= first || origin_unix_ns < report->processes[0].origin_unix_ns;
  }
  for (size_t i = 0; i < report->process_count; i++) {
    if (!counts[i]) continue;
    report->processes[i] = *load_whole(arena, &report->processes[i]);
    report_warn(arena, &report->processes[i], "captures_missing",
                "Processes of this run that could not write a capture, as on a full disk: %zu. "
                "Their memory is in no figure.",
                counts[i]);
  }
  return is_latest;
}

/* A container that was killed is started again, and its new run would hide the one to look at. */
static void tell_of_earlier_kill(struct arena *arena, struct report all, size_t run) {
  runs_keep(arena, &all, (int64_t)run);
  for (size_t i = 0; i < all.process_count; i++) {
    const struct report_ending *ending = all.processes[i].ending;
    if (!job_was_oom_killed(ending)) continue;
    cli_say("run %zu, the one before it, %sran out of memory", run,
            ending->oom_killed ? "" : "most likely ");
    return;
  }
}

size_t load_chosen(struct arena *arena, const struct load_request *request, struct report *report) {
  struct files files = {0};
  for (size_t i = 0; i < request->path_count; i++)
    find_files(arena, request->paths[i], true, &files);
  for (size_t i = 0; i < files.count; i++) output_protect(files.items[i].path);
  size_t failures = load_files(arena, &files, request->outlines, report);
  const char *name = request->path_count == 1 ? request->paths[0] : "the input";
  if (!report->process_count && !failures) cli_fail("%s holds no processes", name);
  if (!report->process_count) exit(EXIT_TROUBLE);

  for (size_t i = 0; i < request->path_count && request->run <= RUN_LATEST; i++) {
    if (!load_tell_of_unrecorded(arena, request->paths[i], report)) continue;
    if (request->run == RUN_LATEST) exit(EXIT_TROUBLE);
    failures++;
  }
  struct report all = {ARENA_NEW(arena, struct report_process, report->process_count),
                       report->process_count};
  memcpy(all.processes, report->processes, all.process_count * sizeof *all.processes);
  size_t runs = runs_keep(arena, report, request->run);
  if (!report->process_count)
    cli_fail("%s holds %zu run%s, so there is no run %lld", name, runs, runs == 1 ? "" : "s",
             (long long)request->run);
  if (runs > 1 && request->run == RUN_LATEST) {
    cli_say("%s holds %zu runs; this is the latest (memspy report --run N shows an earlier one)",
            name, runs);
    tell_of_earlier_kill(arena, all, runs - 1);
  }
  if (!note_lost_captures(arena, request, report) && request->run == RUN_LATEST) {
    cli_say("a later run could not write its captures to %s, as on a full disk", name);
    failures++;
  }
  return failures;
}
