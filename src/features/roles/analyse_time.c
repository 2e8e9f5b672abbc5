#include "features/roles/analyse_time.h"

#include "features/roles/model.h"

/* Temporaries under one part in this many of the peak hide nothing that is worth a note. */
enum { MIN_TEMPORARIES_PART = 100 };

/* A point holds the logged blocks alone. Of the rest, as much as at the peak is taken to be
 * imports. */
static struct capture_role_point make_whole(const struct report_space *space,
                                            struct capture_role_point point) {
  int64_t left = point.level_bytes = not_below_zero(point.level_bytes);
  point.bytes[ROLE_IMPORTS] = report_role_bytes(space, ROLE_IMPORTS);
  for (size_t role = ROLE_OTHER + 1; role < ROLE_COUNT; role++)
    left -= point.bytes[role] = LESSER(not_below_zero(point.bytes[role]), left);
  point.bytes[ROLE_OTHER] = left;
  return point;
}

/* An evaluation belongs to the step that it follows, and so does what comes after the last. */
static int64_t step_of(const struct report_process *process, enum phase phase, int64_t ended) {
  if (phase == PHASE_EVALUATION) return ended;
  return phase == PHASE_OTHER ? LESSER(ended + 1, process->steps) : ended + 1;
}

static void find_peak(const struct analysis *analysis, struct report_space *space) {
  struct report_followed *followed = space->followed;
  const struct capture_role_space *record = &followed->record;
  const struct capture_phases *now = &followed->now;
  const struct report_process *process = analysis->process;
  bool was_noticed = record->peak.level_bytes >= followed->recorded_peak_bytes;
  enum phase phase = was_noticed ? record->peak.phase : now->phase;
  int64_t step = step_of(process, phase,
                         was_noticed ? record->peak.steps : LESSER(process->steps, UINT32_MAX));
  space->peak_in = ARENA_NEW(analysis->arena, struct report_moment, 1);
  *space->peak_in =
      (struct report_moment){phase, phase == PHASE_STARTUP || step < 1 ? REPORT_UNMEASURED : step};

  /* A first forward pass that fails or is killed also has no backward pass. */
  bool has_graph = was_noticed ? record->peak_had_graph : now->builds_graph;
  bool never_trains = !now->backward_passes && !now->has_optimizer;
  bool was_dropped = was_noticed &&
                     followed->dropped_activation_bytes > followed->activation_bytes / 4 * 3 &&
                     !space->failures && (now->backward_passes || process->state == STATE_EXITED);
  followed->graph_was_unused = phase == PHASE_FORWARD && has_graph && (never_trains || was_dropped);
}

static int by_peak(const void *a, const void *b) {
  const struct report_phase *first = a, *second = b;
  return COMPARE(second->peak_bytes, first->peak_bytes);
}

static void find_phases(const struct analysis *analysis, struct report_space *space) {
  struct report_followed *followed = space->followed;
  struct arena *arena = analysis->arena;
  find_peak(analysis, space);
  /* The sort keeps the peak's own phase ahead of one that only began at that level. */
  enum phase first = space->peak_in->phase;
  for (size_t i = 0; i < PHASE_COUNT; i++) {
    enum phase phase = (first + i) % PHASE_COUNT;
    int64_t bytes = i ? ROLE_PHASE_POINT(&followed->record, phase)->level_bytes : space->peak_bytes;
    if (i == 0 || bytes > 0)
      *ARENA_APPEND(arena, space->phases, space->phase_count) =
          (struct report_phase){phase, LESSER(bytes, space->peak_bytes)};
  }
  arena_sort(arena, space->phases, space->phase_count, sizeof *space->phases, by_peak);
}

static void find_timeline(const struct analysis *analysis, struct report_space *space) {
  struct report_followed *followed = space->followed;
  struct arena *arena = analysis->arena;
  const struct capture_role_space *record = &followed->record;
  size_t count = record->point_count;
  if (!count || !report_holds_a_model(space)) return;
  struct report_role_timeline *timeline = ARENA_NEW(arena, struct report_role_timeline, 1);
  *timeline = (struct report_role_timeline){record->interval_ns,
                                            ARENA_NEW(arena, enum phase, count),
                                            count,
                                            ARENA_NEW(arena, int64_t, count),
                                            count,
                                            ARENA_NEW(arena, struct report_role_series, ROLE_COUNT),
                                            ROLE_COUNT};
  for (enum role role = 0; role < ROLE_COUNT; role++)
    timeline->series[role] =
        (struct report_role_series){role, ARENA_NEW(arena, int64_t, count), count};
  /* Nothing sizeable was allocated in an interval without a point, so the one before it stands. */
  struct capture_role_point point = {.phase = PHASE_STARTUP};
  for (size_t i = 0; i < count; i++) {
    if (record->points[i].level_bytes > 0) point = make_whole(space, record->points[i]);
    timeline->phases[i] = point.phase < PHASE_COUNT ? point.phase : PHASE_OTHER;
    if (point.phase != PHASE_STARTUP)
      timeline->steps[i] = step_of(analysis->process, point.phase, point.steps);
    for (size_t role = 0; role < ROLE_COUNT; role++)
      timeline->series[role].bytes[i] = point.level_bytes ? point.bytes[role] : REPORT_UNMEASURED;
  }
  space->role_timeline = timeline;
}

static void note_missing_labels(const struct analysis *analysis, struct report_space *space) {
  struct report_followed *followed = space->followed;
  enum phase phase = space->peak_in->phase;
  if ((phase != PHASE_BACKWARD && phase != PHASE_OPTIMIZER) ||
      followed->record.labelled_peak_bytes >= followed->recorded_peak_bytes ||
      report_role_bytes(space, ROLE_TEMPORARIES) < space->peak_bytes / MIN_TEMPORARIES_PART)
    return;
  report_note(analysis->arena, analysis->process, "unlabelled_tensors",
              "The temporaries of %s may include new gradients or optimizer state: those are told "
              "apart when their phase ends, and that was not done after the peak.",
              space->name);
}

void roles_analyse_time(const struct analysis *analysis, struct report_space *space) {
  find_phases(analysis, space);
  find_timeline(analysis, space);
  note_missing_labels(analysis, space);
}
