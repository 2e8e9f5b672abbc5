/* Prometheus's text format, for node_exporter's textfile collector. That refuses a whole file for
 * one repeated series, and the format wants the lines of a metric together. */
#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "cli/export/export.h"
#include "cli/show/ranks.h"
#include "features/job/model.h"
#include "features/resident/model.h"
#include "report/model/sum.h"

/* These bound the number of series, however large the run. */
enum { MAX_PROCESSES = 32, MAX_SPACES = 16, MAX_OPS = 10, LABEL_COLUMNS = 200 };
#define SECOND_NS 1000000000
#define OTHER_OPS "(other)"

enum metric {
  PROCESS_INFO,
  OMITTED_PROCESSES,
  OMITTED_SPACES,
  STEPS,
  JOB_PSS,
  JOB_PEAK_PSS,
  JOB_CGROUP,
  JOB_LIMIT,
  JOB_HIGH,
  JOB_SWAP,
  JOB_KILLS,
  JOB_AGE,
  RESIDENT,
  PEAK_RSS,
  RESIDENT_AGE,
  LIVE,
  LIVE_BLOCKS,
  PEAK,
  PEAK_ERROR,
  ALLOCATED,
  ALLOCS,
  FREES,
  FAILURES,
  OP_LIVE,
  OP_AT_PEAK,
  METRIC_COUNT
};

static const struct {
  const char *name, *type, *help;
} metrics[METRIC_COUNT] = {
    [PROCESS_INFO] = {"process_info", "gauge", "Always 1; the labels describe the process."},
    [OMITTED_PROCESSES] = {"omitted_processes", "gauge", "Processes left out of this file."},
    [OMITTED_SPACES] = {"omitted_spaces", "gauge", "Spaces of the process left out of this file."},
    [STEPS] = {"steps_total", "counter", "Iterations that ended."},
    [JOB_PSS] = {"job_pss_bytes", "gauge", "The sum of the PSS of the job's processes."},
    [JOB_PEAK_PSS] = {"job_peak_pss_bytes", "gauge", "The highest that sum has been."},
    [JOB_CGROUP] = {"job_cgroup_bytes", "gauge",
                    "What the job's cgroup holds that the kernel cannot drop."},
    [JOB_LIMIT] = {"job_limit_bytes", "gauge", "The limit of the job's cgroup."},
    [JOB_HIGH] = {"job_high_bytes", "gauge", "The level above which that cgroup is throttled."},
    [JOB_SWAP] = {"job_swap_bytes", "gauge", "What that cgroup has in swap."},
    [JOB_KILLS] = {"job_oom_kills_total", "counter", "Out-of-memory kills in the job's cgroup."},
    [JOB_AGE] = {"job_age_seconds", "gauge", "How old the job's figures are."},
    [RESIDENT] = {"resident_bytes", "gauge",
                  "The resident set, now if the process runs on this host."},
    [RESIDENT_AGE] = {"resident_age_seconds", "gauge", "How old that figure is, while it runs."},
    [PEAK_RSS] = {"peak_rss_bytes", "gauge", "The kernel's high-water mark of the resident set."},
    [LIVE] = {"live_bytes", "gauge", "Live bytes. Spaces can nest: do not add them up."},
    [LIVE_BLOCKS] = {"live_blocks", "gauge", "Live blocks."},
    [PEAK] = {"peak_bytes", "gauge", "The most bytes ever live. A sum of peaks is not a peak."},
    [PEAK_ERROR] = {"peak_error_bytes", "gauge", "The most by which the peak can be off."},
    [ALLOCATED] = {"allocated_bytes_total", "counter", "Bytes allocated."},
    [ALLOCS] = {"allocations_total", "counter", "Blocks allocated."},
    [FREES] = {"frees_total", "counter", "Blocks freed."},
    [FAILURES] = {"failures_total", "counter", "Allocations that failed."},
    [OP_LIVE] = {"op_live_bytes", "gauge", "Live bytes of an op. Ops add up to their space."},
    [OP_AT_PEAK] = {"op_at_peak_bytes", "gauge", "Bytes that an op held when its space peaked."}};

struct exposition {
  struct arena *arena;
  struct buffer lines[METRIC_COUNT];
};

static void add(struct exposition *all, enum metric metric, const char *labels, int64_t value) {
  if (value < 0) return; /* not measured */
  buffer_printf(&all->lines[metric], "memspy_%s%s%s%s %" PRId64 "\n", metrics[metric].name,
                *labels ? "{" : "", labels, *labels ? "}" : "", value);
}

/* `value` is printable, so it has no line break to escape. */
static const char *with_label(struct arena *arena, const char *labels, const char *key,
                              const char *value) {
  struct buffer out = {.arena = arena};
  buffer_printf(&out, "%s%s%s=\"", labels, *labels ? "," : "", key);
  for (; *value; value++) {
    if (*value == '"' || *value == '\\') buffer_puts(&out, "\\");
    buffer_add(&out, value, 1);
  }
  buffer_puts(&out, "\"");
  return out.text;
}

/* Returns false if `labels` is among those seen, and adds it otherwise. */
static bool is_new(const char **seen, size_t *count, const char *labels) {
  for (size_t i = 0; i < *count; i++)
    if (!strcmp(seen[i], labels)) return false;
  seen[(*count)++] = labels;
  return true;
}

static int by_weight(const void *a, const void *b) {
  const struct report_op *first = a, *second = b;
  return COMPARE(GREATER(second->at_peak_bytes, second->live_bytes),
                 GREATER(first->at_peak_bytes, first->live_bytes));
}

/* Ops whose labels come out alike share a series, and those past the limit share the first. */
static void add_ops(struct exposition *all, const char *labels, const struct report_space *space) {
  struct report_op *ops = ARENA_NEW(all->arena, struct report_op, space->op_count);
  for (size_t i = 0; i < space->op_count; i++) ops[i] = space->ops[i];
  arena_sort(all->arena, ops, space->op_count, sizeof *ops, by_weight);
  struct {
    const char *name;
    struct report_sum sum;
  } series[MAX_OPS + 1] = {{OTHER_OPS}};
  size_t count = 1;
  for (const struct report_op *op = ops; op < ops + space->op_count; op++) {
    const char *name = utf8_fit(all->arena, report_op_label(all->arena, op), LABEL_COLUMNS);
    size_t at = 0;
    while (at < count && strcmp(series[at].name, name) != 0) at++;
    if (at == COUNT_OF(series)) at = 0;
    if (at == count) series[count++].name = name;
    report_sum_add(&series[at].sum, report_sum_of(op));
  }
  for (size_t i = 0; i < count; i++) {
    const char *op_labels = with_label(all->arena, labels, "op", series[i].name);
    add(all, OP_LIVE, op_labels, series[i].sum.figures[FIGURE_LIVE]);
    add(all, OP_AT_PEAK, op_labels, series[i].sum.figures[FIGURE_AT_PEAK]);
  }
}

static void add_space(struct exposition *all, const char *labels,
                      const struct report_space *space) {
  add(all, LIVE, labels, space->live_bytes);
  add(all, LIVE_BLOCKS, labels, space->live_blocks);
  add(all, PEAK, labels, space->peak_bytes);
  add(all, PEAK_ERROR, labels, space->peak_error_bytes);
  add(all, ALLOCATED, labels, space->total_bytes);
  add(all, ALLOCS, labels, space->allocs);
  add(all, FREES, labels, space->frees);
  add(all, FAILURES, labels, space->failures);
  add_ops(all, labels, space);
}

static int by_peak(const void *a, const void *b) {
  const struct report_space *first = a, *second = b;
  return COMPARE(second->peak_bytes, first->peak_bytes);
}

static void add_spaces(struct exposition *all, const char *labels,
                       const struct report_process *process) {
  struct report_space *spaces = NULL;
  size_t count = 0, shown = 0;
  for (size_t i = 0; i < process->space_count; i++)
    *ARENA_APPEND(all->arena, spaces, count) = process->spaces[i];
  arena_sort(all->arena, spaces, count, sizeof *spaces, by_peak);
  const char *seen[MAX_SPACES];
  for (size_t i = 0; i < count && shown < MAX_SPACES; i++) {
    const char *name = utf8_printable(all->arena, spaces[i].name);
    if (is_new(seen, &shown, name))
      add_space(all, with_label(all->arena, labels, "space", name), &spaces[i]);
  }
  add(all, OMITTED_SPACES, labels, (int64_t)(count - shown));
}

static const char *process_labels(struct arena *arena, const struct report_process *process) {
  const char *labels = with_label(arena, "", "host", utf8_printable(arena, process->host));
  labels = arena_printf(arena, "%s,pid=\"%" PRId64 "\"", labels, process->pid);
  /* A prediction must not pass for a measurement in a query. */
  if (process->dry_run) labels = with_label(arena, labels, "predicted", "dry_run");
  if (process->rank < 0) return labels;
  return arena_printf(arena, "%s,rank=\"%" PRId64 "\"", labels, process->rank);
}

static void add_process(struct exposition *all, const char *labels,
                        const struct report_process *process) {
  const char *info = with_label(all->arena, labels, "state", report_state_names[process->state]);
  const char *command = utf8_fit(all->arena, process->command, LABEL_COLUMNS);
  add(all, PROCESS_INFO, with_label(all->arena, info, "command", command), 1);
  add(all, STEPS, labels, process->steps);
  add(all, PEAK_RSS, labels, process->peak_rss_bytes);
  const struct report_rss_reading *latest = process->ties->latest;
  if (latest) {
    add(all, RESIDENT, labels, latest->rss_bytes);
    add(all, RESIDENT_AGE, labels, job_age_ns(latest->unix_ns) / SECOND_NS);
  } else if (process->resident_now) {
    add(all, RESIDENT, labels, process->resident_now->rss_bytes);
  }
}

static void add_job(struct exposition *all, const char *labels, const struct report_job *job) {
  add(all, JOB_PSS, labels, job->pss_bytes);
  add(all, JOB_PEAK_PSS, labels, job->peak_pss_bytes);
  if (job->cgroup) {
    add(all, JOB_CGROUP, labels, report_held_by_cgroup(&job->cgroup->last));
    add(all, JOB_HIGH, labels, job->cgroup->high_bytes);
    add(all, JOB_SWAP, labels, job->cgroup->last.swap_bytes);
  }
  add(all, JOB_LIMIT, labels, job->limit_bytes);
  add(all, JOB_KILLS, labels, job->oom_kills);
  add(all, JOB_AGE, labels, job_age_ns(job->start_unix_ns + job->read_ns) / SECOND_NS);
}

static int by_importance(const void *a, const void *b) {
  const struct report_process *first = a, *second = b;
  int order = COMPARE(second->state == STATE_RUNNING, first->state == STATE_RUNNING);
  if (!order) order = COMPARE(first->state == STATE_REPLACED, second->state == STATE_REPLACED);
  if (!order) order = COMPARE(second->main, first->main);
  return order ? order : COMPARE(report_peak_bytes(second), report_peak_bytes(first));
}

void export_prometheus(struct buffer *out, const struct report *report) {
  struct exposition all = {.arena = out->arena};
  for (int i = 0; i < METRIC_COUNT; i++) all.lines[i].arena = out->arena;
  size_t count = report->process_count, shown = 0;
  struct report_process *processes = ARENA_NEW(all.arena, struct report_process, count);
  memcpy(processes, report->processes, count * sizeof *processes);
  arena_sort(all.arena, processes, count, sizeof *processes, by_importance);

  const char *seen[MAX_PROCESSES], *seen_jobs[MAX_PROCESSES];
  size_t job_count = 0;
  for (size_t i = 0; i < count && shown < MAX_PROCESSES; i++) {
    const char *labels = process_labels(all.arena, &processes[i]);
    if (!is_new(seen, &shown, labels)) continue; /* an image that exec replaced */
    add_process(&all, labels, &processes[i]);
    add_spaces(&all, labels, &processes[i]);
    const struct report_job *job = processes[i].ties->job;
    if (!job) continue;
    labels = process_labels(
        all.arena,
        &(struct report_process){
            .host = job->host, .pid = job->first_pid, .rank = -1, .dry_run = processes[i].dry_run});
    if (is_new(seen_jobs, &job_count, labels)) add_job(&all, labels, job);
  }
  add(&all, OMITTED_PROCESSES, "", (int64_t)(count - shown));

  for (int i = 0; i < METRIC_COUNT; i++)
    if (all.lines[i].length)
      buffer_printf(out, "# HELP memspy_%s %s\n# TYPE memspy_%s %s\n%s", metrics[i].name,
                    metrics[i].help, metrics[i].name, metrics[i].type, all.lines[i].text);
}
