/* The timeline in Chrome's trace event format, which Perfetto opens. Each series is a counter of
 * its own: a viewer would stack the values of one counter, and these are peaks. */
#include "base/number.h"
#include "base/utf8.h"
#include "cli/export/export.h"
#include "features/growth/model.h"
#include "features/job/model.h"
#include "report/render/json_writer.h"

struct track {
  struct json_writer *json;
  int64_t id;       /* stands in for the pid, which hosts and exec can repeat */
  int64_t start_us; /* after the first process started */
};

/* Leaves the event's "args" open. */
static void open_event(const struct track *track, const char *phase, const char *name, int64_t ns) {
  struct json_writer *json = track->json;
  put_open(json, NULL, '{');
  put_string(json, "ph", phase);
  put_string(json, "cat", "memspy");
  put_string(json, "name", utf8_printable(json->out->arena, name));
  put_integer(json, "pid", track->id);
  put_integer(json, "tid", track->id);
  put_integer(json, "ts", track->start_us + ns / 1000);
  put_open(json, "args", '{');
}

static void close_event(const struct track *track) {
  put_close(track->json, '}');
  put_close(track->json, '}');
}

static void write_series(const struct track *track, const struct report_timeline *timeline,
                         const struct report_series *series) {
  struct arena *arena = track->json->out->arena;
  const char *name = series->space;
  if (series->is_op) {
    struct report_op op = {.path = series->path, .library = series->library};
    name = arena_printf(arena, "%s: %s", name, report_op_label(arena, &op));
  }
  for (size_t i = 0; i < timeline->point_count; i++) {
    bool repeats = i && i + 1 < timeline->point_count && series->bytes[i] == series->bytes[i - 1];
    if (series->bytes[i] < 0 || repeats) continue;
    open_event(track, "C", name, (int64_t)(i * (uint64_t)timeline->interval_ns));
    put_integer(track->json, "bytes", series->bytes[i]);
    close_event(track);
  }
}

static void write_peak(const struct track *track, const struct report_space *space) {
  enum { HOLDERS = 10 };
  struct json_writer *json = track->json;
  struct arena *arena = json->out->arena;
  open_event(track, "i",
             arena_printf(arena, "%s peak: %s", space->name, number_bytes(space->peak_bytes).text),
             space->peak_ns);
  PUT_FIELD(json, space, peak_bytes);
  PUT_FIELD(json, space, peak_error_bytes);
  put_open(json, "held_by", '[');
  for (size_t i = 0; i < LESSER(space->op_count, HOLDERS) && space->ops[i].at_peak_bytes; i++) {
    put_open(json, NULL, '{');
    put_string(json, "op", utf8_printable(arena, report_op_label(arena, &space->ops[i])));
    PUT_FIELD(json, &space->ops[i], at_peak_bytes);
    put_close(json, '}');
  }
  put_close(json, ']');
  close_event(track);
}

static void write_process(const struct track *track, const struct report_process *process) {
  struct arena *arena = track->json->out->arena;
  open_event(track, "M", "process_name", 0);
  put_string(track->json, "name",
             arena_printf(arena, "%s on %s", export_process_label(arena, process),
                          utf8_printable(arena, process->host)));
  put_measured(track->json, "peak_rss_bytes", process->peak_rss_bytes);
  close_event(track);
  const struct report_timeline *timeline = process->timeline;
  for (size_t i = 0; timeline && i < timeline->series_count; i++)
    write_series(track, timeline, &timeline->series[i]);
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    if (space->op_count) write_peak(track, space);
  }
}

static void write_limit(const struct track *track, const struct report_timeline *timeline,
                        const char *name, int64_t bytes) {
  if (bytes < 0) return;
  int64_t *points = ARENA_NEW(track->json->out->arena, int64_t, timeline->point_count);
  for (size_t i = 0; i < timeline->point_count; i++) points[i] = bytes;
  write_series(track, timeline, &(struct report_series){.space = name, .bytes = points});
}

/* The job's counters join those of its first process. */
static void write_job(const struct track *track, const struct report_job *job) {
  struct report_timeline timeline = {.interval_ns = job->interval_ns,
                                     .point_count = job->point_count};
  write_series(track, &timeline,
               &(struct report_series){.space = "job PSS", .bytes = job->pss_points});
  if (job_first_limit(job) < 0) return;
  write_series(
      track, &timeline,
      &(struct report_series){.space = "cgroup, less page cache", .bytes = job->held_points});
  write_limit(track, &timeline, "cgroup limit", job->limit_bytes);
  if (job->cgroup) write_limit(track, &timeline, "cgroup memory.high", job->cgroup->high_bytes);
  for (const struct report_member *at = job->members; at < job->members + job->member_count; at++) {
    if (!job_was_oom_killed(at->ending)) continue;
    open_event(track, "i",
               at->ending->oom_killed ? "out-of-memory kill" : "likely out-of-memory kill",
               at->ended_ns < 0 ? job->read_ns : at->ended_ns);
    PUT_FIELD(track->json, at, pid);
    close_event(track);
  }
}

void export_trace(struct buffer *out, const struct report *report) {
  int64_t first_unix_ns = INT64_MAX;
  for (size_t i = 0; i < report->process_count; i++)
    first_unix_ns = LESSER(first_unix_ns, report->processes[i].start_unix_ns);
  const struct report_job *job = job_of(report);
  if (job && job->start_unix_ns >= 0) first_unix_ns = LESSER(first_unix_ns, job->start_unix_ns);
  struct json_writer json = {.out = out};
  put_open(&json, NULL, '{');
  put_open(&json, "traceEvents", '[');
  for (size_t i = 0; i < report->process_count; i++) {
    const struct report_process *process = &report->processes[i];
    struct track track = {&json, (int64_t)i + 1,
                          process->start_unix_ns / 1000 - first_unix_ns / 1000};
    write_process(&track, process);
  }
  if (job && job->peak_pss_bytes >= 0) write_job(&(struct track){&json, 1}, job);
  put_close(&json, ']');
  put_close(&json, '}');
  buffer_puts(out, "\n");
}
