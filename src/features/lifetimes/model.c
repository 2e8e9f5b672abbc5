#include "features/lifetimes/model.h"

#include "base/buffer.h"
#include "features/roles/model.h"

const struct capture_round *life_round_at(const struct report_life_log *log, uint64_t moment) {
  for (size_t i = 0; i < log->round_count; i++)
    if (log->rounds[i].first <= moment && moment <= log->rounds[i].last) return &log->rounds[i];
  return NULL;
}

bool life_reads_were_seen(const struct report_life_log *log, uint64_t from, uint64_t to) {
  for (const struct capture_round *round; (round = life_round_at(log, from));
       from = round->last + 1) {
    if (!round->watched_from || round->watched_from > from) return false;
    if (to <= round->last) return true;
  }
  return false;
}

const char *report_shape_label(struct arena *arena, struct report_shape shape) {
  struct buffer text = {.arena = arena};
  buffer_puts(&text, "[");
  for (size_t i = 0; i < shape.rank; i++)
    buffer_printf(&text, "%s%lld", i ? ", " : "", (long long)shape.sizes[i]);
  buffer_puts(&text, "]");
  return text.text;
}

const char *report_shapes_label(struct arena *arena, const struct report_shape *shapes,
                                size_t count) {
  struct buffer text = {.arena = arena};
  for (size_t i = 0; i < count; i++) {
    if (i) buffer_puts(&text, i + 1 < count ? ", " : " and ");
    buffer_puts(&text, report_shape_label(arena, shapes[i]));
  }
  return text.text;
}

const char *report_tensor_label(struct arena *arena, struct report_shape shape, const char *dtype) {
  if (!shape.rank) return NULL;
  const char *label = report_shape_label(arena, shape);
  return dtype ? arena_printf(arena, "%s %s", label, dtype) : label;
}

struct report_shape report_shape_of(struct arena *arena, const struct life_shape *shape) {
  if (!shape->rank || shape->rank > LIFE_MAX_RANK) return (struct report_shape){0};
  struct report_shape copy = {ARENA_NEW(arena, int64_t, shape->rank), shape->rank};
  for (size_t i = 0; i < copy.rank; i++) copy.sizes[i] = shape->sizes[i];
  return copy;
}

bool report_shapes_are_equal(struct report_shape first, struct report_shape second) {
  for (size_t i = 0; first.rank == second.rank && i < first.rank; i++)
    if (first.sizes[i] != second.sizes[i]) return false;
  return first.rank == second.rank;
}

const char *life_name(const struct report_life *life) {
  if (life->name) return life->name;
  if (life->variable && life->flags & LIFE_IS_VARIABLE) return life->variable;
  struct report_path path = report_without_helpers(life->op->path);
  for (size_t at = path.depth; at-- > 0;) {
    if (report_kind_at(path, at) == TAG_LAYER) return path.names[at];
    if (report_kind_at(path, at) == TAG_AUTOGRAD && at + 1 < path.depth) return path.names[at + 1];
  }
  return path.depth ? path.names[path.depth - 1] : NULL;
}

const char *life_keeper(const struct report_life *life) {
  if (life->role == ROLE_WEIGHTS || life->role == ROLE_GRADIENTS) return "the model";
  if (life->role == ROLE_OPTIMIZER_STATE) return "the optimizer";
  if (life->variable) return life->variable;
  bool is_saved = life->role == ROLE_ACTIVATIONS && life->phase == PHASE_FORWARD &&
                  life->freed != LIFE_NEVER && life->freed_phase == PHASE_BACKWARD;
  return is_saved ? "the autograd graph" : NULL;
}

int64_t life_floor_outside_steps(const struct report_space *space) {
  int64_t bytes = 0;
  for (size_t i = 0; i < space->phase_count; i++)
    if (space->phases[i].phase == PHASE_STARTUP || space->phases[i].phase == PHASE_EVALUATION)
      bytes = GREATER(bytes, space->phases[i].peak_bytes);
  return bytes;
}
