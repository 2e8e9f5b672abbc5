#include "features/lifetimes/model_replay.h"

#include <string.h>

#include "features/roles/model.h"

static struct life_edit unchanged(const struct report_life *life) {
  return (struct life_edit){life, life->born, life->freed, .scale = 1, .meanwhile = 1};
}

struct life_edit *life_knob_edit(struct arena *arena, struct life_knob *knob,
                                 const struct report_life *life) {
  struct life_edit *edit = ARENA_APPEND(arena, knob->edits, knob->edit_count);
  *edit = unchanged(life);
  return edit;
}

/* A round whose reads were not seen is left out if one that has them is about as high. */
static bool is_stood_for(const struct report_life_log *log, int64_t bytes, bool is_evaluation) {
  for (const struct capture_round *at = log->rounds; at < log->rounds + log->round_count; at++)
    if (at->watched_from == at->first && at->is_evaluation == is_evaluation &&
        !life_is_clearly_above(bytes, at->high_bytes))
      return true;
  return false;
}

static bool is_played(const struct report_life_log *log, const struct capture_round *round) {
  return round->watched_from == round->first ||
         !is_stood_for(log, round->high_bytes, round->is_evaluation);
}

static void add_point(struct arena *arena, struct life_replay *replay, struct life_point point) {
  *ARENA_APPEND(arena, replay->points, replay->point_count) = point;
  if (point.level_bytes <= replay->high_bytes) return;
  replay->high_bytes = point.level_bytes;
  replay->high_moment = point.moment;
}

static int by_moment(const void *a, const void *b) {
  return COMPARE(((const struct life_point *)a)->moment, ((const struct life_point *)b)->moment);
}

struct life_replay life_replay_of(struct arena *arena, const struct report_space *space) {
  const struct report_life_log *log = space->life_log;
  struct life_replay replay = {space};
  bool plays_evaluation = false;
  LIVES_EACH(log, life) {
    const struct capture_round *round = life_round_at(log, life->born);
    bool is_refused = life->flags & LIFE_REFUSED;
    /* A program that went on after a failure did not need that block. */
    if (!round ||
        (is_refused ? round != &log->rounds[log->round_count - 1] : !is_played(log, round)))
      continue;
    plays_evaluation |= round->is_evaluation;
    replay.has_failed |= is_refused;
    int64_t round_bytes = is_refused ? life->level_bytes : round->high_bytes;
    add_point(
        arena, &replay,
        (struct life_point){life->born, life->level_bytes, round->is_evaluation ? 0 : round_bytes});
  }
  if (life_is_clearly_above(space->peak_bytes, replay.high_bytes))
    add_point(arena, &replay, (struct life_point){log->peak_moment, space->peak_bytes});
  arena_sort(arena, replay.points, replay.point_count, sizeof *replay.points, by_moment);
  for (size_t i = 0; i < space->phase_count; i++) {
    enum phase phase = space->phases[i].phase;
    if (phase == PHASE_STARTUP || (phase == PHASE_EVALUATION && !plays_evaluation))
      replay.floor_bytes = GREATER(replay.floor_bytes, space->phases[i].peak_bytes);
  }
  replay.merged = ARENA_NEW(arena, struct life_edit, log->life_count);
  replay.changes = ARENA_NEW(arena, int64_t, replay.point_count + 1);
  return replay;
}

/* The index of the first point after `moment`. */
static size_t first_after(const struct life_replay *replay, uint64_t moment) {
  size_t low = 0, high = replay->point_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (replay->points[middle].moment <= moment) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void change(const struct life_replay *replay, uint64_t first, uint64_t last, double bytes) {
  if (first > last) return;
  replay->changes[first_after(replay, first - 1)] += (int64_t)bytes;
  replay->changes[first_after(replay, last)] -= (int64_t)bytes;
}

/* Where one knob frees a block early and another keeps it longer, it is needed that long. */
static void merge(struct life_edit *sum, const struct life_edit *edit) {
  const struct report_life *life = edit->life;
  if (!sum->life) *sum = unchanged(life);
  sum->born = LESSER(sum->born, edit->born);
  bool is_kept = GREATER(sum->freed, edit->freed) > life->freed;
  sum->freed = is_kept ? GREATER(sum->freed, edit->freed) : LESSER(sum->freed, edit->freed);
  sum->scale *= edit->scale;
  if (edit->until && (!sum->until || edit->meanwhile < sum->meanwhile)) {
    sum->after = edit->after;
    sum->until = edit->until;
    sum->meanwhile = edit->meanwhile;
  }
}

static void apply(const struct life_replay *replay, const struct life_edit *edit) {
  double bytes = (double)edit->life->bytes;
  change(replay, edit->life->born, edit->life->freed, -bytes);
  change(replay, edit->born, edit->freed, bytes * edit->scale);
  if (edit->after < edit->until)
    change(replay, GREATER(edit->after + 1, edit->born), LESSER(edit->until - 1, edit->freed),
           bytes * edit->scale * (edit->meanwhile - 1));
}

int64_t life_replay_saving(const struct life_replay *replay, const struct life_knob *knobs,
                           uint32_t chosen) {
  const struct report_life_log *log = replay->space->life_log;
  if (!log->life_count) return 0;
  memset(replay->merged, 0, log->life_count * sizeof *replay->merged);
  memset(replay->changes, 0, (replay->point_count + 1) * sizeof *replay->changes);
  int64_t limit_bytes = INT64_MAX, high_bytes = replay->floor_bytes, sum = 0;
  for (; chosen; chosen &= chosen - 1) {
    const struct life_knob *knob = &knobs[__builtin_ctz(chosen)];
    if (knob->round_limit_bytes) limit_bytes = knob->round_limit_bytes;
    for (const struct life_edit *edit = knob->edits; edit < knob->edits + knob->edit_count; edit++)
      merge(&replay->merged[edit->life - log->lives], edit);
    for (size_t i = 0; i < knob->extra_count; i++)
      change(replay, knob->extras[i].born, knob->extras[i].freed, (double)knob->extras[i].bytes);
  }
  for (size_t i = 0; i < log->life_count; i++)
    if (replay->merged[i].life) apply(replay, &replay->merged[i]);
  bool has_steps_left = false;
  for (size_t i = 0; i < replay->point_count; i++) {
    sum += replay->changes[i];
    if (replay->points[i].round_bytes > limit_bytes) continue;
    has_steps_left = true;
    high_bytes = GREATER(high_bytes, replay->points[i].level_bytes + sum);
  }
  return not_below_zero(replay->high_bytes - (has_steps_left ? high_bytes : limit_bytes));
}

enum { MAX_KNOBS = 16 }; /* every set of them may be played */

struct choice {
  uint32_t chosen, cost;
};

static int by_cost(const void *a, const void *b) {
  const struct choice *first = a, *second = b;
  int order = COMPARE(first->cost, second->cost);
  return order ? order
               : COMPARE(__builtin_popcount(first->chosen), __builtin_popcount(second->chosen));
}

static bool repeats_a_knob(const struct life_knob *knobs, uint32_t chosen) {
  for (; chosen; chosen &= chosen - 1)
    for (uint32_t rest = chosen & (chosen - 1); rest; rest &= rest - 1)
      if (strcmp(knobs[__builtin_ctz(chosen)].id, knobs[__builtin_ctz(rest)].id) == 0) return true;
  return false;
}

struct life_plan life_plan_for(struct arena *arena, const struct report_space *space,
                               int64_t target_bytes) {
  const struct report_life_log *log = space->life_log;
  struct life_replay replay = life_replay_of(arena, space);
  int64_t before = GREATER(space->peak_bytes, replay.high_bytes);
  struct life_plan best = {0, before, before, replay.has_failed};
  uint32_t count = 1U << LESSER(log->knob_count, MAX_KNOBS);
  struct choice *choices = ARENA_NEW(arena, struct choice, count);
  for (uint32_t chosen = 1; chosen < count; chosen++)
    choices[chosen] = (struct choice){
        chosen, choices[chosen & (chosen - 1)].cost + log->knobs[__builtin_ctz(chosen)].cost};
  arena_sort(arena, choices, count, sizeof *choices, by_cost);
  for (uint32_t i = 1; i < count && best.after_bytes > target_bytes; i++) {
    if (repeats_a_knob(log->knobs, choices[i].chosen)) continue;
    int64_t after = before - life_replay_saving(&replay, log->knobs, choices[i].chosen);
    if (after > target_bytes && !life_is_clearly_above(best.after_bytes, after)) continue;
    best.chosen = choices[i].chosen;
    best.after_bytes = after;
  }
  return best;
}
