#include <stdlib.h>

#include "features/lines/model.h"
#include "features/lines/section.h"
#include "features/stacks/model.h"

static const struct field place_fields[] = {
    FIELD(report_place, file, "The source file. Null for native code without debug information."),
    FIELD(report_place, line, "The line in that file."),
    FIELD(report_place, function, "Its function."),
    FIELD(report_place, library,
          "The module of a native frame, or the installed package of a Python frame."),
    FIELD(report_place, offset, "In that module, if the frame has no name."),
    FIELD(report_place, python, "Whether it is a Python frame."),
};
static const struct field_table place_table = FIELD_TABLE(
    report_place, "place", "A frame of a Python stack or of a native one.", place_fields);

static bool has_untouched(const void *owner) {
  return ((const struct report_site_figures *)owner)->untouched_bytes > 0;
}

static const struct field figures_fields[] = {
    FIELD(report_site_figures, at_peak_bytes, "What it held when the space peaked.",
          .required = true, .label = "at peak"),
    FIELD_AS("live_bytes", report_site_figures, held_bytes,
             "What it held when the work ended, before teardown, or else at the last reading. This "
             "is an op's `before_teardown_bytes`, and not its `live_bytes`.",
             .required = true, .label = "at the end"),
    FIELD(report_site_figures, total_bytes, "All that it ever asked for.", .required = true,
          .label = "allocated"),
    FIELD(report_site_figures, untouched_bytes,
          "The part of `at_peak_bytes` that was not resident. Null if none was found.",
          .is_present = has_untouched),
};
static const struct field_table figures_table =
    FIELD_TABLE(report_site_figures, NULL, NULL, figures_fields);

static const struct field site_fields[] = {
    FIELD_INLINE(report_line_site, figures, figures_table),
    FIELD_AS("op", report_line_site, row, "The `id` of its op.", .required = true),
    FIELD_AS("final_bytes", report_line_site, figures.live_bytes,
             "What it held at the last reading, which is after any teardown. This is an op's "
             "`live_bytes`."),
    FIELD_AS("allocs", report_line_site, figures.allocs,
             "Its allocations. Null if it is estimated."),
    FIELD_AS("frees", report_line_site, figures.frees, "Its frees. Null if it is estimated."),
    FIELD(report_line_site, stack, "Which of its op's `stacks` it is a part of, as an index."),
    FIELD(report_line_site, estimated, "Whether its figures come from samples."),
    FIELD(report_line_site, inferred,
          "Whether its stack is that of a thread that waited, or that started the one that "
          "allocated."),
    FIELD(report_line_site, truncated, "Whether the outermost frames are missing."),
    FIELD_COUNTS("frames", report_line_site, frames, frame_count,
                 "Indexes into the process's `frames`, innermost first."),
};
static const struct field_table site_table =
    FIELD_TABLE(report_line_site, "site",
                "The part of a line that went to one op through one stack.", site_fields);

static const struct field line_fields[] = {
    FIELD_INLINE(report_line, place, place_table),
    FIELD_INLINE(report_line, figures, figures_table),
    FIELD(report_line, estimated, "Whether samples make up 2% of it or more."),
    FIELD(report_line, error_bytes, "A bound on the standard error of `at_peak_bytes`.",
          .zero_if_missing = true),
    FIELD(report_line, inferred,
          "Whether 2% of it or more was allocated by threads that this line started, or waited for "
          "in "
          "a native call."),
    FIELD_AS("import", report_line, is_import,
             "Whether the bytes are those of the modules that the line imported."),
    FIELD(report_line, source,
          "Its text, if the file is there and unchanged. Only a space's first 200 lines have it."),
    FIELD_LIST("stack", report_line, stack, stack_depth, place_table,
               "The whole stack of its largest site, innermost first."),
    FIELD_LIST("sites", report_line, sites, site_count, site_table,
               "They add up to the line. Largest `at_peak_bytes` first."),
};
static const struct field_table line_table =
    FIELD_TABLE(report_line, "line",
                "The blocks of a space that have the same frame as the user's own.", line_fields);

static const struct field window_fields[] = {
    FIELD_AS("sample_window_bytes", report_sites, window_bytes,
             "The most that one sample stood for. Left out where no stacks were taken."),
};
static const struct field_table window_table = FIELD_TABLE(report_sites, NULL, NULL, window_fields);

static const struct field space_fields[] = {
    FIELD_INLINE_POINTER(report_space, sites, window_table),
    FIELD_LIST("lines", report_space, lines, line_count, line_table,
               "Largest `at_peak_bytes` first. Null where no stacks were taken.", .nullable = true),
    FIELD_OBJECT("no_line", report_space, no_line, figures_table,
                 "The blocks without a stack. With `lines`, it adds up to the space."),
};
const struct field_table lines_space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);

static const struct field op_fields[] = {
    FIELD_AS("id", report_op, row, "What sites call it. It means nothing in another process."),
    FIELD_OBJECT("from", report_op, from, place_table, "The line that holds most of it."),
};
const struct field_table lines_op_table = FIELD_TABLE(report_op, NULL, NULL, op_fields);

struct numbered_op {
  int64_t row;
  const struct report_op *op;
};

static int by_row(const void *a, const void *b) {
  return COMPARE(((const struct numbered_op *)a)->row, ((const struct numbered_op *)b)->row);
}

static bool link_site(const struct report_process *process, const struct numbered_op *ops,
                      size_t op_count, struct report_line_site *site) {
  for (size_t i = 0; i < site->frame_count; i++)
    if ((uint64_t)site->frames[i] >= process->frame_count) return false;
  const struct numbered_op *found =
      bsearch(&(struct numbered_op){site->row}, ops, op_count, sizeof *ops, by_row);
  site->op = found ? found->op : NULL;
  if (!site->op || !site->frame_count) return false;
  return site->stack < 0 || (site->op->stacks && (size_t)site->stack < site->op->stacks->count);
}

static bool link_space(struct arena *arena, const struct report_process *process,
                       const struct report_space *space) {
  struct numbered_op *ops = ARENA_NEW(arena, struct numbered_op, space->op_count);
  for (size_t i = 0; i < space->op_count; i++)
    ops[i] = (struct numbered_op){space->ops[i].row, &space->ops[i]};
  arena_sort(arena, ops, space->op_count, sizeof *ops, by_row);
  for (size_t i = 0; i < space->line_count; i++) {
    const struct report_line *line = &space->lines[i];
    if (!line->site_count || !space->no_line) return false;
    for (size_t at = 0; at < line->site_count; at++)
      if (!link_site(process, ops, space->op_count, &line->sites[at])) return false;
  }
  return true;
}

static const char *link_sites(struct arena *arena, void *owner) {
  const struct report_process *process = owner;
  for (size_t id = 0; id < process->space_count; id++)
    if (!link_space(arena, process, &process->spaces[id]))
      return "a process whose lines have sites, with ops and frames that exist";
  return NULL;
}

static const struct field process_fields[] = {
    FIELD_LIST("frames", report_process, frames, frame_count, place_table,
               "The frames that sites refer to.", .nullable = true),
};
const struct field_table lines_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields, .finish = link_sites);
