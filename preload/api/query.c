/* The API calls that read (include/memspy.h). They answer from the report model. */
#include <string.h>
#include <unistd.h>

#include "base/sys.h"
#include "base/utf8.h"
#include "memspy.h"
#include "process/self_report.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

struct query {
  const char *space, *path;
  enum memspy_order order;
  void *out;
  size_t capacity, *count;
};

static const struct report_space *space_of(struct arena *arena,
                                           const struct report_process *process,
                                           const struct query *query) {
  return query->space ? report_find_space(process, utf8_valid(arena, query->space))
                      : report_heap(process);
}

static int write_report(struct arena *arena, struct report_process *process, void *path) {
  if (!path) return self_report_to_descriptor(arena, process, STDERR_FILENO);
  return self_report_to_file(arena, process, self_report_expand(arena, path, false));
}

int memspy_report(const char *path) {
  sys_act_for_program(true);
  GUARDED(guard) recorder_measure(false);
  int error = self_report_named_with(write_report, (void *)path);
  sys_act_for_program(false);
  return error;
}

static int answer_snapshot(struct arena *arena, struct report_process *process, void *context) {
  const struct query *query = context;
  const struct report_space *space = space_of(arena, process, query);
  if (!space) return ENOENT;
  *(struct memspy_space_figures *)query->out = (struct memspy_space_figures){
      .live_bytes = space->live_bytes,
      .live_blocks = space->live_blocks,
      .peak_bytes = space->peak_bytes,
      .peak_error_bytes = space->peak_error_bytes,
      .total_bytes = space->total_bytes,
      .allocs = space->allocs,
      .frees = space->frees,
      .failures = space->failures,
      .internal = space->pool_model.internal,
      .external = space->pool_model.external,
      .overall = space->pool_model.overall,
  };
  return 0;
}

int memspy_snapshot(const char *space, struct memspy_space_figures *out) {
  return out ? self_report_with(answer_snapshot, &(struct query){.space = space, .out = out})
             : EINVAL;
}

static bool path_is(struct report_path path, const char *label) {
  for (size_t i = 0; i < path.depth; i++) {
    const char *parts[] = {i ? REPORT_PATH_JOINER : "", path.names[i]};
    for (size_t j = 0; j < COUNT_OF(parts); j++) {
      if (strncmp(label, parts[j], strlen(parts[j])) != 0) return false;
      label += strlen(parts[j]);
    }
  }
  return !*label;
}

/* `op` is NULL for an op that was only timed. Returns whether there was anything to say. */
static bool describe(const struct report_process *process, const struct report_op *op,
                     const char *label, struct memspy_op_figures *out) {
  const struct report_timing *timing = process->timings, *end = timing + process->timing_count;
  while (timing < end && !path_is(timing->path, label)) timing++;
  if (!op && timing == end) return false;
  *out = (struct memspy_op_figures){0};
  memcpy(out->path, label, utf8_cut(label, sizeof out->path - 1));
  if (op) {
    out->live_bytes = op->live_bytes;
    out->live_blocks = op->live_blocks;
    out->peak_bytes = op->peak_bytes;
    out->at_peak_bytes = op->at_peak_bytes;
    out->total_bytes = op->total_bytes;
    out->allocs = op->allocs;
    out->frees = op->frees;
    out->failures = op->failures;
  }
  if (timing < end) {
    out->calls = timing->calls;
    out->total_ns = timing->total_ns;
    out->min_ns = timing->min_ns;
    out->mean_ns = report_mean(timing->total_ns, timing->calls);
    out->max_ns = timing->max_ns;
  }
  return true;
}

/* A path that was used both in start-up and after it has two rows; the later one answers. */
static int answer_op(struct arena *arena, struct report_process *process, void *context) {
  const struct query *query = context;
  const struct report_space *space = space_of(arena, process, query);
  if (!space && query->space) return ENOENT; /* an unwatched heap still has timings */
  const char *label = utf8_valid(arena, query->path);
  const struct report_op *found = NULL;
  for (size_t i = 0; space && i < space->op_count && (!found || found->startup); i++) {
    const struct report_op *op = &space->ops[i];
    if (op->library ? strcmp(report_op_label(arena, op), label) == 0 : path_is(op->path, label))
      found = op;
  }
  return describe(process, found, label, query->out) ? 0 : ENOENT;
}

int memspy_op_query(const char *space, const char *path, struct memspy_op_figures *out) {
  struct query query = {.space = space, .path = path, .out = out};
  return path && out ? self_report_with(answer_op, &query) : EINVAL;
}

static int answer_top(struct arena *arena, struct report_process *process, void *context) {
  const struct query *query = context;
  const struct report_space *space = space_of(arena, process, query);
  if (!space) return ENOENT;
  if (query->order != MEMSPY_BY_AT_PEAK)
    arena_sort(arena, space->ops, space->op_count, sizeof *space->ops,
               query->order == MEMSPY_BY_OWN_PEAK ? report_by_own_peak : report_by_allocated);
  size_t count = LESSER(query->capacity, space->op_count);
  struct memspy_op_figures *out = query->out;
  for (size_t i = 0; i < count; i++)
    describe(process, &space->ops[i], report_op_label(arena, &space->ops[i]), &out[i]);
  *query->count = count;
  return 0;
}

int memspy_top(const char *space, enum memspy_order order, struct memspy_op_figures *out,
               size_t capacity, size_t *count) {
  if ((capacity && !out) || !count || (unsigned)order > MEMSPY_BY_ALLOCATED) return EINVAL;
  struct query query = {space, NULL, order, out, capacity, count};
  return self_report_with(answer_top, &query);
}
