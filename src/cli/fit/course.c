#include "cli/fit/course.h"

#include "features/fit/model.h"

/* FNV-1a */
static uint64_t key_of(const char *label) {
  uint64_t key = 0xcbf29ce484222325U;
  while (*label) key = (key ^ (unsigned char)*label++) * 0x100000001b3U;
  return key;
}

const struct stretch *course_find(const struct course *course, const struct stretch *like) {
  for (const struct stretch *at = course->stretches; at < course->stretches + course->stretch_count;
       at++)
    if (at->step == like->step && at->is_evaluation == like->is_evaluation) return at;
  return NULL;
}

static void add(struct arena *arena, struct course *course, struct stretch in, struct point point) {
  struct stretch *last =
      course->stretch_count ? &course->stretches[course->stretch_count - 1] : NULL;
  if (!last || last->step != in.step || last->is_evaluation != in.is_evaluation) {
    if (course_find(course, &in)) return;
    last = ARENA_APPEND(arena, course->stretches, course->stretch_count);
    *last = (struct stretch){in.step, in.is_evaluation, course->point_count};
  }
  *ARENA_APPEND(arena, course->points, course->point_count) = point;
  last->end = course->point_count;
}

static bool is_steady_training(const struct report_life_log *log,
                               const struct capture_round *round) {
  if (!log->steps || round->step <= ROUNDS_OF_FIRST_STEPS || round->is_evaluation ||
      life_is_clearly_above(round->high_bytes, log->steps->last_bytes))
    return false;
  LIVES_EACH(log, life) {
    if (life->phase == PHASE_BACKWARD && round->first <= life->born && life->born <= round->last)
      return true;
  }
  return false;
}

/* Returns false for a block that is left over from a part of the run that was not kept. */
static bool find_stretch(const struct report_life_log *log, const struct stretch *of_rounds,
                         const struct report_life *life, struct stretch *in) {
  const struct capture_round *round = life_round_at(log, life->born);
  *in = round ? of_rounds[round - log->rounds] : (struct stretch){STRETCH_STARTUP};
  if (round) return true;
  if (life->born > life_opening_end(log->step_ends)) return false;
  if (log->round_count) return life->phase == PHASE_STARTUP;
  in->step = 1;
  for (int64_t i = 0; i < ROUNDS_OF_FIRST_STEPS; i++)
    if (log->step_ends[i] && life->born > log->step_ends[i]) in->step = i + 2;
  return true;
}

/* How many points come at or before `moment`. */
static size_t points_until(const struct course *course, uint64_t moment) {
  size_t low = 0, high = course->point_count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (course->points[middle].life->born <= moment) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void add_spans(struct arena *arena, struct course *course,
                      const struct report_life_log *log) {
  struct point *points = course->points;
  LIVES_EACH(log, life) {
    struct span span = {life, points_until(course, life->born - 1),
                        points_until(course, life->freed)};
    if (span.first == span.end || life->flags & LIFE_REFUSED) continue;
    *ARENA_APPEND(arena, course->spans, course->span_count) = span;
    points[span.first].role_bytes[life->role] += life->bytes;
    if (span.end < course->point_count) points[span.end].role_bytes[life->role] -= life->bytes;
  }
  for (size_t i = 1; i < course->point_count; i++)
    for (size_t role = 0; role < ROLE_COUNT; role++)
      points[i].role_bytes[role] += points[i - 1].role_bytes[role];
}

static void follow_lives(struct arena *arena, struct course *course,
                         const struct report_process *process, const struct report_space *space) {
  const struct report_life_log *log = space->life_log;
  struct stretch *of_rounds = ARENA_NEW(arena, struct stretch, log->round_count);
  for (size_t i = 0; i < log->round_count; i++) {
    const struct capture_round *round = &log->rounds[i];
    of_rounds[i] = (struct stretch){
        is_steady_training(log, round) ? STRETCH_ANY_TRAINING : (int64_t)round->step,
        round->is_evaluation};
  }
  LIVES_EACH(log, life) {
    struct stretch in;
    if (life->flags & LIFE_REFUSED || !find_stretch(log, of_rounds, life, &in)) continue;
    /* A step that was cut off has no twin in a run that was cut off elsewhere. A level above the
     * peak is from before a reset. */
    if ((process->state != STATE_EXITED && in.step > process->steps) ||
        (process->reset_ns >= 0 && life->level_bytes > space->peak_bytes))
      continue;
    add(arena, course, in,
        (struct point){life->op->path, key_of(report_op_label(arena, life->op)), life->phase,
                       life->level_bytes, .life = life});
  }
  add_spans(arena, course, log);
}

static void follow_calls(struct arena *arena, struct course *course, struct report_calls calls) {
  for (const struct report_call *call = calls.items; call < calls.items + calls.count; call++) {
    struct point point = {call->path, key_of(call->label), call->phase, call->level_bytes};
    for (size_t role = 0; role < ROLE_COUNT; role++)
      point.role_bytes[role] = call->role_bytes[role];
    add(arena, course, (struct stretch){(int64_t)call->step + 1}, point);
  }
}

static void find_ground(const struct course *course, struct stretch *stretch) {
  stretch->ground_bytes = INT64_MAX;
  for (size_t i = stretch->first; i < stretch->end; i++) {
    int64_t bytes = course->points[i].level_bytes;
    for (size_t role = 0; role < ROLE_COUNT; role++) bytes -= course->points[i].role_bytes[role];
    stretch->ground_bytes = LESSER(stretch->ground_bytes, bytes);
  }
}

struct course course_of(struct arena *arena, const struct report_process *process,
                        const struct report_space *space) {
  struct course course = {0};
  if (process->call_log) {
    follow_calls(arena, &course, report_calls_of(arena, process, space));
  } else if (space->life_log) {
    follow_lives(arena, &course, process, space);
  }
  for (size_t i = 0; i < course.stretch_count; i++) find_ground(&course, &course.stretches[i]);
  return course;
}
