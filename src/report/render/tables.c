/* The field tables of the core's structs. */
#include "report/render/tables.h"

#include "base/options.h"
#include "capture/format.h"
#include "report/model/migration.h"
#include "report/model/pool_model.h"
#include "report/model/section.h"

#define FIELD_SECTIONS(member) \
  { .kind = KIND_SECTIONS, .offset = offsetof(struct report_section, member) }

static const char *const tag_kind_names[TAG_KINDS] = {"user",     "layer", "operator", "helper",
                                                      "autograd", "route", "compiler"};

static bool has_kinds(const void *owner) { return ((const struct report_path *)owner)->depth; }

static const struct field path_fields[] = {
    FIELD_TEXTS("path", report_path, names, depth, "Its tags, outermost first. Empty if untagged.",
                .required = true),
    FIELD_WORDS("kinds", report_path, kinds, depth, tag_kind_names,
                "What each tag of `path` is. It is left out if there are none.",
                .is_parallel = true, .is_present = has_kinds, .omit_if_absent = true),
};

static const char *finish_path(struct arena *arena, void *owner) {
  struct report_path *path = owner;
  if (!path->kinds) migrate_path(arena, path);
  return path->depth > CAPTURE_MAX_DEPTH ? "given a path of at most 128 names" : NULL;
}

const struct field_table report_path_table =
    FIELD_TABLE(report_path, NULL, NULL, path_fields, .finish = finish_path);

static const struct field op_name_fields[] = {
    FIELD_PATH(report_op, path),
    FIELD_LIBRARY(report_op),
};
const struct field_table report_op_name_table = FIELD_TABLE(report_op, NULL, NULL, op_name_fields);

static const struct field op_fields[] = {
    FIELD_INLINE_GROUP(report_op_name_table),
    FIELD(report_op, startup, "Whether these are the path's allocations during start-up."),
    FIELD(
        report_op, sampled,
        "Whether it lacks the small blocks of `budget.unnamed_passes`, which its layer's row has. "
        "Its figures are then lower bounds."),
    FIELD(report_op, at_peak_bytes, "What it held when its space peaked.", .label = "at peak",
          .required = true),
    FIELD(report_op, peak_bytes, "Its own highest level. Own peaks cannot be summed.",
          .label = "own peak", .required = true),
    FIELD(report_op, live_bytes, "What it held at the last reading, which is after any teardown.",
          .label = "live", .required = true),
    FIELD(report_op, before_teardown_bytes,
          "What it held when the work ended. Null if that moment was not seen."),
    FIELD(report_op, live_blocks, "The blocks that it holds."),
    FIELD(report_op, total_bytes, "All that it ever asked for.", .label = "allocated",
          .required = true),
    FIELD(report_op, allocs, "Its successful allocations.", .label = "allocs", .required = true),
    FIELD(report_op, frees, "Frees of its blocks, by any thread.", .required = true),
    FIELD(report_op, failures, "Its failed allocations."),
    FIELD_SECTIONS(op_fields),
};
static const struct field_table op_table = FIELD_TABLE(
    report_op, "op",
    "A row: what was allocated directly under one path. Rows add up to their space.", op_fields);

static const struct field class_fields[] = {
    FIELD(report_class, limit_bytes,
          "The largest block of the class. Null for the last, open class."),
    FIELD(report_class, allocs, "Its successful allocations.", .label = "allocs", .required = true),
    FIELD(report_class, total_blocks, "The most blocks that it ever had live.",
          .label = "most live", .required = true),
    FIELD(report_class, total_blocks_error, "A bound on the error of `total_blocks`."),
    FIELD(report_class, used_blocks, "The blocks that are live.", .label = "live",
          .required = true),
    FIELD(report_class, free_blocks, "The rest of `total_blocks`; 0 in the open class.",
          .required = true),
    FIELD(report_class, requested_bytes, "The bytes of the live blocks.", .label = "live bytes",
          .required = true),
};
static const struct field_table class_table = FIELD_TABLE(
    report_class, "size class", "The blocks of a space in one range of sizes.", class_fields);

static const struct field pool_model_fields[] = {
    FIELD(report_pool_model, internal, "1 - requested bytes / (used blocks x class limit)."),
    FIELD(report_pool_model, external, "1 - largest free block / free bytes."),
    FIELD(report_pool_model, overall, "The mean of the two."),
    FIELD(report_pool_model, free_blocks, "The blocks that the pool would keep idle."),
    FIELD(report_pool_model, free_bytes, "Their bytes."),
    FIELD(report_pool_model, largest_free_bytes, "The largest of them."),
};
static const struct field_table pool_model_table = FIELD_TABLE(
    report_pool_model, "pool model",
    "What a pool with the space's size classes would waste. It is a model, not a measurement.",
    pool_model_fields);

static const struct field last_failure_fields[] = {
    FIELD_AS("bytes", report_space, last_failure_bytes, "What was asked for.", .required = true),
    FIELD_INLINE_POINTER(report_space, last_failure_op, report_op_name_table, .required = true),
};
static const struct field_table last_failure_table =
    FIELD_TABLE(report_space, NULL, NULL, last_failure_fields);

static bool has_failed(const void *owner) {
  return ((const struct report_space *)owner)->last_failure_op;
}

static int64_t mean_block_bytes(const void *owner, const struct report_process *process) {
  (void)process;
  const struct report_space *space = owner;
  return report_mean(space->live_bytes, space->live_blocks);
}

static double live_over_peak(const void *owner) {
  const struct report_space *space = owner;
  return report_ratio(space->live_bytes, space->peak_bytes);
}

static double frees_over_allocs(const void *owner) {
  const struct report_space *space = owner;
  return report_ratio(space->frees, space->allocs);
}

static const char *const space_kind_names[SPACE_KINDS] = {NULL,   "host",        "device",
                                                          "pool", "device_pool", "sampled"};
static const char *const source_names[SPACE_SOURCES] = {NULL, "malloc", "mmap", "shared_memory"};

static const struct field space_fields[] = {
    FIELD(report_space, name, "Such as `heap` or `cuda:0`.", .required = true),
    FIELD_WORD(
        report_space, kind, space_kind_names,
        "A `pool` is one that the program reports, and a `device_pool` is a framework's cache."),
    FIELD_WORD(report_space, source, source_names,
               "Which of the process's own memory a `host` space counts. Null for any other."),
    FIELD(report_space, inside, "The space that it is carved from, which counts its bytes too."),
    FIELD(report_space, peak_bytes, "Its highest level.", .required = true),
    FIELD(report_space, peak_error_bytes, "A bound on the error of its peaks, in both directions.",
          .required = true),
    FIELD(report_space, peak_ns, "When it peaked."),
    FIELD(report_space, live_bytes,
          "What it held at the last reading, which is after any teardown.", .required = true),
    FIELD(report_space, before_teardown_bytes,
          "What it held when the work ended. Null if that moment was not seen."),
    FIELD(report_space, live_blocks, "The blocks that it holds.", .required = true),
    FIELD(report_space, total_bytes, "All that was ever allocated in it.", .required = true),
    FIELD(report_space, allocs, "Its successful allocations.", .required = true),
    FIELD(report_space, frees, "Its frees.", .required = true),
    FIELD(report_space, failures, "Its failed allocations.", .required = true),
    FIELD_DERIVED("mean_block_bytes", KIND_COUNT, "The mean size of its live blocks.",
                  .count_of = mean_block_bytes, .required = true),
    FIELD_DERIVED("live_over_peak", KIND_REAL, "`live_bytes` / `peak_bytes`.",
                  .real_of = live_over_peak, .required = true),
    FIELD_DERIVED("frees_over_allocs", KIND_REAL, "`frees` / `allocs`.",
                  .real_of = frees_over_allocs, .required = true),
    FIELD_GROUP("last_failure", last_failure_table, "The last allocation that failed.",
                .is_present = has_failed),
    FIELD_LIST("ops", report_space, ops, op_count, op_table, "Largest `at_peak_bytes` first.",
               .required = true),
    FIELD_LIST("size_classes", report_space, classes, class_count, class_table, "Smallest first."),
    FIELD_PART("pool_model", report_space, pool_model, pool_model_table,
               "Computed from `size_classes`."),
    FIELD_SECTIONS(space_fields),
};

static const char *finish_space(struct arena *arena, void *owner) {
  struct report_space *space = owner;
  arena_sort(arena, space->ops, space->op_count, sizeof *space->ops, report_by_at_peak);
  for (size_t i = 0; i < space->op_count; i++) space->at_peak_bytes += space->ops[i].at_peak_bytes;
  space->pool_model = pool_model_of(space->classes, space->class_count);
  return NULL;
}

static const struct field_table space_table =
    FIELD_TABLE(report_space, "space", "One pool of memory. Spaces nest, so never add them up.",
                space_fields, .finish = finish_space);

static int64_t mean_ns(const void *owner, const struct report_process *process) {
  (void)process;
  const struct report_timing *timing = owner;
  return report_mean(timing->total_ns, timing->calls);
}

static const struct field timing_fields[] = {
    FIELD_PATH(report_timing, path),
    FIELD(report_timing, calls, "How often it was entered and left.", .label = "calls",
          .required = true),
    FIELD(report_timing, total_ns, "The time of all calls.", .label = "total", .required = true),
    FIELD(report_timing, min_ns, "The shortest call.", .label = "min", .required = true),
    FIELD_DERIVED("mean_ns", KIND_COUNT, "The mean call.", .count_of = mean_ns, .label = "mean",
                  .required = true),
    FIELD(report_timing, max_ns, "The longest call.", .label = "max", .required = true),
    FIELD(report_timing, sampled, "Whether it lacks the calls of `budget.unnamed_passes`."),
};
static const struct field_table timing_table =
    FIELD_TABLE(report_timing, "timing",
                "Host time under one path, with nested ops, summed over threads.", timing_fields);

static const struct field sentence_fields[] = {
    FIELD(report_advice, id, "Names its kind, and does not change.", .required = true),
    FIELD(report_advice, text, "For people. A release may reword it.", .required = true),
};
const struct field_table report_sentence_table = FIELD_TABLE(
    report_advice, "sentence", "Something that the report says in words.", sentence_fields);

static bool has_saving(const void *owner) {
  return ((const struct report_advice *)owner)->saves_bytes > 0;
}

static const struct field advice_fields[] = {
    FIELD_INLINE_GROUP(report_sentence_table),
    FIELD(report_advice, saves_bytes,
          "By how much the peak would fall if this alone were followed, from a replay of the "
          "logged steps. After a failed allocation, it allows for that request too.",
          .is_present = has_saving),
};
static const struct field_table advice_table =
    FIELD_TABLE(report_advice, "advice", "A sentence that says what to do.", advice_fields);

static const char *job_or_null(const void *owner) {
  const char *job = ((const struct report_process *)owner)->job;
  return *job ? job : NULL;
}

static const struct field process_fields[] = {
    FIELD(report_process, pid, "Its process id.", .required = true),
    FIELD(report_process, command, "Its command line, which may be cut.", .required = true),
    FIELD(report_process, host, "The name of its machine.", .required = true),
    FIELD(report_process, rank, "Its rank in a distributed job."),
    FIELD_WORD(report_process, state, report_state_names,
               "`exited` includes `_exit`, `replaced` is by exec, and `died` is any other end.",
               .required = true),
    FIELD(report_process, parent_pid, "Its parent's process id."),
    FIELD(report_process, forked, "Whether its figures include what it inherited through a fork."),
    FIELD(report_process, origin_pid, "The first watched process above it, which names the run."),
    FIELD(report_process, origin_unix_ns, "When that process started, in Unix time."),
    FIELD(report_process, job, "The launcher's name for the job, which all ranks share.",
          .text_of = job_or_null),
    FIELD(report_process, start_unix_ns, "When it started, in Unix time."),
    FIELD(report_process, duration_ns, "How long it ran. Null if its end was not seen."),
    FIELD(report_process, reset_ns, "When its figures were last reset."),
    FIELD(report_process, steps, "The steps that it finished.", .zero_if_missing = true),
    FIELD(report_process, steps_are_requests, "True if each step is a request that it served."),
    FIELD_TEXTS("attached", report_process, attached, attached_count,
                "The optional hooks that were at work."),
    FIELD_WORD_SET(report_process, disabled, options_feature_names,
                   "What `MEMSPY_DISABLE` switched off."),
    FIELD_LIST("spaces", report_process, spaces, space_count, space_table, "Its pools of memory.",
               .required = true),
    FIELD_LIST("timings", report_process, timings, timing_count, timing_table,
               "Longest total first."),
    FIELD_SECTIONS(process_fields),
    FIELD_LIST("advice", report_process, advice, advice_count, advice_table, "What to do."),
    FIELD_LIST("notes", report_process, notes, note_count, report_sentence_table,
               "How to read figures that need no action."),
    FIELD_TEXTS("warnings", report_process, warnings, warning_count,
                "What was dropped, cut or could not be seen."),
    FIELD_TEXTS("warning_ids", report_process, warning_ids, warning_count,
                "The [id](limits.md#warnings) of each warning.", .is_parallel = true),
};

static const char *finish_process(struct arena *arena, void *owner) {
  (void)arena;
  struct report_process *process = owner;
  if (!process->job) process->job = "";
  if (process->origin_pid < 0) process->origin_pid = process->pid;
  return NULL;
}

const struct field_table report_process_table =
    FIELD_TABLE(report_process, "process", "One process image: an exec starts another.",
                process_fields, .finish = finish_process);

static int64_t format_number(const void *owner, const struct report_process *process) {
  (void)owner, (void)process;
  return REPORT_FORMAT;
}

static int64_t masking_number(const void *owner, const struct report_process *process) {
  (void)owner, (void)process;
  return REPORT_MASKING;
}

static const struct field report_fields[] = {
    FIELD_DERIVED("format", KIND_COUNT, "Always 1.", .count_of = format_number, .required = true),
    FIELD_DERIVED("masking", KIND_COUNT,
                  "Always 1: secrets were masked. A report without it is masked when it is read.",
                  .count_of = masking_number, .required = true),
    FIELD_SECTIONS(report_fields),
    FIELD_LIST("processes", report, processes, process_count, report_process_table,
               "In the order in which they started."),
};
const struct field_table report_table =
    FIELD_TABLE(report, "report", "The whole document.", report_fields);
