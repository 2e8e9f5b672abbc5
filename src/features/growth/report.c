/* Judges the histories of rows that captures of the first release hold, as that release did. For
 * later captures, features/leaks fills in the same `growth`. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/growth/format.h"
#include "features/growth/report_fields.h"
#include "report/model/section.h"
#include "report/read/reader.h"

enum {
  WINDOWS = 4,
  MIN_STEP_BYTES = 4 << 10,
  MIN_BYTES = 1 << 20, /* grown, whatever the rate */
  MIN_NS = 1000000000,
  MAX_ADVICE = 5,
};

static int64_t lowest(const int64_t *points, size_t count) {
  int64_t low = INT64_MAX;
  for (size_t i = 0; i < count; i++) low = LESSER(low, GREATER(points[i], 0));
  return low;
}

/* Cuts the later part of the history into windows. Their floors must rise, to the very end, and
 * not by less and less, as a cache's do. Without steps, loading looks like growth too, so there
 * the rise must also be even. Returns the rise from the first floor to the last, or 0. */
static int64_t steady_rise(const int64_t *points, size_t count, size_t width, bool by_steps) {
  const int64_t *window = points + count - WINDOWS * width;
  int64_t rises[WINDOWS - 1], least = INT64_MAX, most = 0, total = 0;
  for (size_t i = 0; i < COUNT_OF(rises); i++, window += width) {
    total += rises[i] = lowest(window + width, width) - lowest(window, width);
    least = LESSER(least, rises[i]);
    most = GREATER(most, rises[i]);
  }
  bool still_rising = points[count - 1] > points[count - 1 - width];
  bool fading = rises[0] > rises[1] && rises[1] > rises[2] && rises[2] < rises[0] / 5 * 3;
  bool even = by_steps || least >= most / 5 * 2;
  return least > 0 && still_rising && !fading && even ? total : 0;
}

static void judge(struct reader *reader, const struct capture_growth *clock,
                  const struct capture_history *history) {
  size_t count = clock->complete_points, width = GREATER(count / 6, count > 8 ? 2 : 1);
  const struct report_op *op = reader->rows[history->row];
  int64_t rise = op ? steady_rise(history->points, count, width, clock->by_steps) : 0;
  double span = (double)((WINDOWS - 1) * width) * (double)clock->stride;
  double exact = (double)rise / span * (clock->by_steps ? 1 : 1e9);
  int64_t rate = exact < 1e18 ? (int64_t)(exact + 0.5) : INT64_MAX;
  if (rise <= 0 || (rise < MIN_BYTES && !(clock->by_steps && rate >= MIN_STEP_BYTES))) return;

  /* The first point was taken after a step, whose growth counts too. The latest sample may
   * come after the program has cleaned up. */
  int64_t before = lowest(history->points, count) - (clock->by_steps ? rate : 0);
  int64_t grown_bytes =
      GREATER(history->latest_bytes, history->points[count - 1]) - GREATER(before, 0);
  struct report_process *process = reader->process;
  *ARENA_APPEND(reader->arena, process->growth, process->growth_count) =
      (struct report_growth){.space = report_space_of(process, op)->name,
                             .path = op->path,
                             .library = op->library,
                             .bytes_per_step = clock->by_steps ? rate : REPORT_UNMEASURED,
                             .bytes_per_second = clock->by_steps ? REPORT_UNMEASURED : rate,
                             .grown_bytes = grown_bytes};
}

int report_growth_by_rate(const void *a, const void *b) {
  return COMPARE(report_growth_rate(b), report_growth_rate(a));
}

static void advise(struct arena *arena, struct report_process *process,
                   const struct report_growth *growth) {
  struct report_op op = {.path = report_without_helpers(growth->path), .library = growth->library};
  const char *label = report_op_label(arena, &op);
  const char *rate = arena_printf(arena, "%s", number_bytes(report_growth_rate(growth)).text);
  bool appends = op.path.depth && strcmp(op.path.names[op.path.depth - 1], "aten::cat") == 0;
  if (appends && growth->grown_bytes < MIN_BYTES) return;
  if (growth->bytes_per_step >= 0) {
    report_advise(
        arena, process, "growth",
        "%s grows by %s each step in %s (%s steps, %s so far). %s for what keeps its results from "
        "one step to the next.",
        label, rate, growth->space, number_count(process->steps).text,
        number_bytes(growth->grown_bytes).text,
        appends ? "A KV cache does that while text is generated. Otherwise look" : "Look");
  } else {
    report_advise(arena, process, "growth",
                  "%s grows by %s each second in %s (%s so far) and has not levelled off. Unless "
                  "it is still loading, that is a leak.",
                  label, rate, growth->space, number_bytes(growth->grown_bytes).text);
  }
}

/* A device grows with its tensors, under whichever op happens to need the next segment. */
static bool follows_tensors(const struct report_process *process,
                            const struct report_growth *growth) {
  for (size_t i = 0; i < LESSER(process->growth_count, MAX_ADVICE); i++) {
    const struct report_growth *other = &process->growth[i];
    const char *device = report_find_space(process, other->space)->inside;
    if (device && strcmp(device, growth->space) == 0 &&
        report_growth_rate(other) >= report_growth_rate(growth) / 2)
      return true;
  }
  return false;
}

static void read_growth(struct reader *reader) {
  const struct capture_growth *clock = reader_next(reader, NULL, RECORD_GROWTH, sizeof *clock);
  if (!clock || clock->complete_points <= WINDOWS ||
      !reader_expect(reader, clock->complete_points <= GROWTH_POINTS && clock->stride > 0) ||
      (!clock->by_steps && clock->stride < MIN_NS / (int64_t)clock->complete_points))
    return;
  reader->process->growth_unit = clock->by_steps ? "step" : "second";
  const struct capture_history *history;
  READER_EACH(reader, RECORD_HISTORY, history) {
    if (reader_expect(reader, history->row < reader->row_count)) judge(reader, clock, history);
  }
  struct report_process *process = reader->process;
  arena_sort(reader->arena, process->growth, process->growth_count, sizeof *process->growth,
             report_growth_by_rate);
  /* Beside a large leak, the small ones are a distraction; JSON has them all. */
  for (size_t i = 0; i < LESSER(process->growth_count, MAX_ADVICE); i++)
    if (report_growth_rate(&process->growth[i]) >= report_growth_rate(process->growth) / 100 &&
        !follows_tensors(process, &process->growth[i]))
      advise(reader->arena, process, &process->growth[i]);
}

const struct report_section growth_section = {.read = read_growth,
                                              .process_fields = &growth_process_table};
