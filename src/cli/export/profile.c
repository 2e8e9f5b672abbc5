/* A space as samples with frames, which is how pprof and flame graph tools see a program.
 *
 * Each op starts as one sample, and its sites and stacks move their figures out of it, so the
 * samples always add up to the ops. Scripts match the frames of tagged ops, so unless lines are
 * asked for, a tagged op's line is only a label. */
#include <inttypes.h>

#include "base/utf8.h"
#include "cli/export/export.h"
#include "features/lines/model.h"
#include "features/stacks/model.h"

/* What an op, or one of its native stacks, has not yet given to a sample. */
struct remainder {
  int64_t values[SAMPLE_VALUE_COUNT];
  struct remainder *of_stacks;
};

struct builder {
  struct arena *arena;
  struct profile profile;
  bool by_line;
};

static void add_frame(struct arena *arena, struct sample *sample, const char *name,
                      const char *file, int64_t line) {
  *ARENA_APPEND(arena, sample->frames, sample->frame_count) =
      (struct sample_frame){*name ? utf8_printable(arena, name) : "(no name)",
                            file ? utf8_printable(arena, file) : "", GREATER(line, 0)};
}

static void add_op(struct arena *arena, struct sample *sample) {
  const struct report_op *op = sample->op;
  for (size_t i = 0; i < op->path.depth; i++) add_frame(arena, sample, op->path.names[i], NULL, 0);
  if (!op->path.depth) add_frame(arena, sample, "(untagged)", NULL, 0);
  if (op->library) add_frame(arena, sample, op->library, NULL, 0);
}

static void add_stack(struct arena *arena, struct sample *sample,
                      const struct report_stack *stack) {
  if (stack->truncated) add_frame(arena, sample, "(truncated)", NULL, 0);
  for (size_t i = stack->frame_count; i-- > stack->allocator_frames;) {
    struct report_place place = report_frame_place(&stack->frames[i]);
    const char *name = place.function ? place.function : report_place_label(arena, &place);
    add_frame(arena, sample, name, place.file, place.line);
  }
}

/* Viewers join frames by name, so a name holds the line wherever scripts do not expect it bare. */
static void add_site(const struct builder *builder, struct sample *sample,
                     const struct report_line_site *site) {
  struct arena *arena = builder->arena;
  if (site->truncated) add_frame(arena, sample, "(truncated)", NULL, 0);
  for (size_t i = site->frame_count; i--;) {
    const struct report_place *place = &builder->profile.process->frames[site->frames[i]];
    bool is_bare = place->function && !place->python && !builder->by_line;
    const char *name = is_bare ? place->function : report_place_in_function(arena, place);
    add_frame(arena, sample, name, place->file, place->line);
  }
  sample->has_sampled_frames = site->estimated;
}

/* A running process may be read in the middle of a call, so a part gets no more than is left. */
static struct sample *take(struct builder *builder, const struct report_op *op,
                           struct remainder *rest, const int64_t *values) {
  struct sample *sample =
      ARENA_APPEND(builder->arena, builder->profile.samples, builder->profile.sample_count);
  sample->op = op;
  for (int i = 0; i < SAMPLE_VALUE_COUNT; i++) {
    sample->values[i] = LESSER(GREATER(values[i], 0), rest->values[i]);
    rest->values[i] -= sample->values[i];
  }
  return sample;
}

static void take_site(struct builder *builder, struct remainder *rest,
                      const struct report_line *line, const struct report_line_site *site) {
  struct arena *arena = builder->arena;
  const struct report_site_figures *figures = &site->figures;
  const int64_t values[SAMPLE_VALUE_COUNT] = {
      [SAMPLE_AT_PEAK] = figures->at_peak_bytes,
      [SAMPLE_LIVE] = builder->by_line ? figures->held_bytes : figures->live_bytes,
      [SAMPLE_LIVE_BLOCKS] = figures->allocs - figures->frees,
      [SAMPLE_ALLOCATED] = figures->total_bytes,
      [SAMPLE_ALLOCS] = figures->allocs};
  struct sample *sample = take(builder, site->op, rest, values);
  sample->line = utf8_printable(arena, report_place_label(arena, &line->place));
  sample->estimated = site->estimated;
  if (builder->by_line) add_site(builder, sample, site);
  add_op(arena, sample);
  if (builder->by_line || site->op->path.depth) return;
  if (line->place.python || site->stack < 0) add_site(builder, sample, site);
  if (site->stack < 0) return;
  add_stack(arena, sample, &site->op->stacks->items[site->stack]);
  for (int i = 0; i < SAMPLE_VALUE_COUNT; i++)
    rest->of_stacks[site->stack].values[i] -= sample->values[i];
}

static struct remainder whole_op(const struct builder *builder, const struct report_op *op) {
  struct remainder rest = {
      {[SAMPLE_AT_PEAK] = op->at_peak_bytes,
       [SAMPLE_LIVE] = builder->by_line ? report_held_bytes(op) : op->live_bytes,
       [SAMPLE_LIVE_BLOCKS] =
           op->live_blocks >= 0 ? op->live_blocks : GREATER(op->allocs - op->frees, 0),
       [SAMPLE_ALLOCATED] = op->total_bytes,
       [SAMPLE_ALLOCS] = op->allocs}};
  if (!op->stacks || builder->by_line) return rest;
  rest.of_stacks = ARENA_NEW(builder->arena, struct remainder, op->stacks->count);
  for (size_t i = 0; i < op->stacks->count; i++) {
    const struct report_site_figures *figures = &op->stacks->items[i].figures;
    rest.of_stacks[i] = (struct remainder){{[SAMPLE_AT_PEAK] = figures->at_peak_bytes,
                                            [SAMPLE_LIVE] = figures->live_bytes,
                                            [SAMPLE_LIVE_BLOCKS] = figures->allocs - figures->frees,
                                            [SAMPLE_ALLOCATED] = figures->total_bytes,
                                            [SAMPLE_ALLOCS] = figures->allocs}};
  }
  return rest;
}

static bool is_spent(const struct remainder *rest) {
  for (int i = 0; i < SAMPLE_VALUE_COUNT; i++)
    if (rest->values[i] > 0) return false;
  return true;
}

/* Stacks have figures left only in a run from before there were lines. */
static void take_rest(struct builder *builder, const struct report_op *op, struct remainder *rest) {
  for (size_t i = 0; rest->of_stacks && i < op->stacks->count; i++) {
    if (is_spent(&rest->of_stacks[i])) continue;
    struct sample *sample = take(builder, op, rest, rest->of_stacks[i].values);
    add_op(builder->arena, sample);
    add_stack(builder->arena, sample, &op->stacks->items[i]);
  }
  struct sample *sample = take(builder, op, rest, rest->values);
  if (builder->by_line) add_frame(builder->arena, sample, "(no line)", NULL, 0);
  add_op(builder->arena, sample);
}

struct profile export_profile(struct arena *arena, const struct report_process *process,
                              const struct report_space *space, bool by_line) {
  struct builder builder = {arena, {.process = process, .space = space}, by_line};
  struct remainder *rests = ARENA_NEW(arena, struct remainder, space->op_count);
  for (size_t i = 0; i < space->op_count; i++) rests[i] = whole_op(&builder, &space->ops[i]);
  for (const struct report_line *line = space->lines; line < space->lines + space->line_count;
       line++)
    for (size_t i = 0; i < line->site_count; i++)
      take_site(&builder, &rests[line->sites[i].op - space->ops], line, &line->sites[i]);
  for (size_t i = 0; i < space->op_count; i++) take_rest(&builder, &space->ops[i], &rests[i]);
  return builder.profile;
}

const char *export_process_label(struct arena *arena, const struct report_process *process) {
  return arena_printf(
      arena, "%s (pid %" PRId64 "%s%s)", utf8_fit(arena, process->command, 60), process->pid,
      process->rank >= 0 ? arena_printf(arena, ", rank %" PRId64, process->rank) : "",
      process->dry_run ? ", predicted by a dry run" : "");
}
