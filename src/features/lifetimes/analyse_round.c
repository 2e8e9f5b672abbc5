/* Chooses the lifetimes that the page draws: the larger ones of the highest round. */
#include "base/buffer.h"
#include "features/lifetimes/analyse_parts.h"
#include "features/lifetimes/model.h"

enum { MAX_BLOCKS = 500 }; /* a chart has no room for more */

struct member {
  const struct report_life *life;
};

static int by_bytes(const void *a, const void *b) {
  return COMPARE(((const struct member *)b)->life->bytes, ((const struct member *)a)->life->bytes);
}

static int by_birth(const void *a, const void *b) {
  return COMPARE(((const struct member *)a)->life, ((const struct member *)b)->life);
}

static const char *label_of(struct arena *arena, const struct report_life *life) {
  const char *tensor = report_tensor_label(arena, life->shape, life->dtype),
             *name = life_name(life);
  if (tensor && name) return arena_printf(arena, "%s %s", tensor, name);
  return tensor ? tensor : name;
}

/* A model has hundreds of these, which would crowd out the blocks that come and go. */
static bool is_of_model(const struct report_life *life) {
  return life->role == ROLE_WEIGHTS || life->role == ROLE_GRADIENTS ||
         life->role == ROLE_OPTIMIZER_STATE;
}

void lifetimes_draw_round(const struct analysis *analysis, struct report_space *space) {
  struct arena *arena = analysis->arena;
  const struct report_life_log *log = space->life_log;
  const struct capture_round *round = life_round_at(log, log->peak_moment);
  for (size_t i = 0; !life_round_at(log, log->peak_moment) && i < log->round_count; i++)
    if (!round || log->rounds[i].high_bytes > round->high_bytes) round = &log->rounds[i];
  if (!round || !round->high_bytes) return;

  struct report_lifetimes *drawn = ARENA_NEW(arena, struct report_lifetimes, 1);
  bool has_peak = life_round_at(log, log->peak_moment) == round;
  *drawn = (struct report_lifetimes){
      round->step, (int64_t)(round->last - round->first) + 1,
      has_peak ? (int64_t)(log->peak_moment - round->first) : REPORT_UNMEASURED};
  struct member *members = NULL;
  size_t count = 0;
  int64_t lasting[ROLE_COUNT] = {0};
  LIVES_EACH(log, life) {
    if (life->born > round->last || life->freed < round->first || life->role == ROLE_IMPORTS)
      continue;
    if (life->born < round->first && life->freed >= round->last && is_of_model(life)) {
      lasting[life->role] += life->bytes;
    } else if (!(life->flags & LIFE_REFUSED)) {
      ARENA_APPEND(arena, members, count)->life = life;
    }
    if (life->born >= round->first &&
        (!drawn->phase_count || drawn->phases[drawn->phase_count - 1].phase != life->phase))
      *ARENA_APPEND(arena, drawn->phases, drawn->phase_count) =
          (struct report_stretch){life->phase, (int64_t)(life->born - round->first)};
  }
  for (enum role role = 0; role < ROLE_COUNT; role++)
    if (lasting[role])
      *ARENA_APPEND(arena, drawn->blocks, drawn->block_count) =
          (struct report_lifetime){lasting[role], 0, drawn->length - 1, role};
  arena_sort(arena, members, count, sizeof *members, by_bytes);
  count = LESSER(count, MAX_BLOCKS);
  arena_sort(arena, members, count, sizeof *members, by_birth);
  for (size_t i = 0; i < count; i++) {
    const struct report_life *life = members[i].life;
    *ARENA_APPEND(arena, drawn->blocks, drawn->block_count) = (struct report_lifetime){
        life->bytes, (int64_t)(GREATER(life->born, round->first) - round->first),
        (int64_t)(LESSER(life->freed, round->last) - round->first), life->role,
        label_of(arena, life)};
  }
  space->lifetimes = drawn;
}
