#include "cli/fit/powers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/fit/align.h"

/* Smaller blocks are mostly a framework's bookkeeping. */
enum { MIN_ROW_BYTES = 4 << 10 };

struct named_row {
  const char *label;
  const struct report_op *op;
};

static int by_label(const void *a, const void *b) {
  return strcmp(((const struct named_row *)a)->label, ((const struct named_row *)b)->label);
}

static bool is_telling(const struct report_op *op) {
  return !op->startup && op->allocs > 0 && op->peak_bytes >= MIN_ROW_BYTES;
}

static double mean_block_bytes(const struct report_op *op) {
  return (double)op->total_bytes / (double)op->allocs;
}

/* A row that holds twice as many blocks of twice the size, as when a batch of one needs no copy, is
 * no square. So its blocks must follow the power too. */
static int power_of(const struct report_op *small, const struct report_op *large, double ratio) {
  double of_peak = align_power((double)large->peak_bytes / (double)small->peak_bytes, ratio);
  double of_blocks = align_power(mean_block_bytes(large) / mean_block_bytes(small), ratio);
  for (int power = 2; power <= CURVE_MAX_POWER; power++)
    if (of_peak == power && of_blocks == power) return power;
  return 1;
}

/* The power of each of the largest run's ops. Their totals have the blocks that the log lacks. */
static int *powers_of_ops(struct arena *arena, const struct samples *samples) {
  const struct sample *large = samples_largest(samples), *small = large - 1;
  struct named_row *known = ARENA_NEW(arena, struct named_row, small->space->op_count);
  size_t count = 0;
  for (size_t i = 0; i < small->space->op_count; i++) {
    const struct report_op *op = &small->space->ops[i];
    if (is_telling(op)) known[count++] = (struct named_row){report_op_label(arena, op), op};
  }
  arena_sort(arena, known, count, sizeof *known, by_label);
  int *powers = ARENA_NEW(arena, int, large->space->op_count);
  for (size_t i = 0; i < large->space->op_count; i++) {
    const struct report_op *op = &large->space->ops[i];
    struct named_row row = {report_op_label(arena, op), op};
    const struct named_row *twin =
        is_telling(op) ? bsearch(&row, known, count, sizeof row, by_label) : NULL;
    powers[i] = twin ? power_of(twin->op, op, (double)large->size / (double)small->size) : 1;
  }
  return powers;
}

static const char *maker_label(struct arena *arena, const struct report_op *op) {
  return op->path.depth ? report_path_label(arena, report_without_helpers(op->path))
                        : report_op_label(arena, op);
}

static void add_ops(struct arena *arena, const struct report_space *space, const int *of_ops,
                    int power, struct power_blocks *found) {
  int64_t example_bytes = 0;
  for (size_t i = 0; i < space->op_count; i++) {
    const struct report_op *op = &space->ops[i];
    if (of_ops[i] != power) continue;
    found->bytes += (double)op->peak_bytes;
    if (op->peak_bytes > example_bytes) found->example = maker_label(arena, op);
    example_bytes = GREATER(example_bytes, op->peak_bytes);
  }
}

static void add_blocks(struct arena *arena, const struct sample *large, const double *of_spans,
                       int power, struct power_blocks *found) {
  const struct course *course = &large->course;
  double *bytes = ARENA_NEW(arena, double, course->point_count + 1);
  const struct report_life *example = NULL;
  for (size_t i = 0; i < course->span_count; i++) {
    const struct span *span = &course->spans[i];
    if (of_spans[i] != power) continue;
    bytes[span->first] += (double)span->life->bytes;
    bytes[span->end] -= (double)span->life->bytes;
    if (!example || span->life->bytes > example->bytes) example = span->life;
  }
  if (!example) return;
  for (size_t i = 0; i < course->point_count; i++) {
    bytes[i + 1] += bytes[i];
    found->bytes = fmax(found->bytes, bytes[i]);
  }
  found->at_points = bytes;
  const char *place = sample_place(arena, large, example);
  found->example = place && !example->op->path.depth ? place : maker_label(arena, example->op);
}

void powers_find(struct arena *arena, const struct samples *samples, struct moments *moments,
                 struct power_blocks found[CURVE_MAX_POWER + 1]) {
  const struct sample *large = samples_largest(samples);
  const int *of_ops = powers_of_ops(arena, samples);
  for (size_t i = 0; i < large->course.span_count; i++) {
    const struct report_op *op = large->course.spans[i].life->op;
    bool is_own = report_space_of(large->process, op) == large->space;
    if (isnan(moments->powers[i])) moments->powers[i] = is_own ? of_ops[op - large->space->ops] : 1;
  }
  for (int power = 2; power <= CURVE_MAX_POWER; power++) {
    add_ops(arena, large->space, of_ops, power, &found[power]);
    add_blocks(arena, large, moments->powers, power, &found[power]);
  }
}
