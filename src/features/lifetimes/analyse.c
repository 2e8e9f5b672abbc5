/* Completes each log, and has the rest derived from it. */
#include <string.h>

#include "features/lifetimes/analyse_parts.h"
#include "features/lifetimes/model.h"
#include "features/lifetimes/section.h"
#include "features/stacks/model.h"

enum { UNTRAINED_FLAGS = LIFE_UNTRAINED | LIFE_PASS_UNTRAINED | LIFE_HANDED_ON };

struct member {
  struct report_life *life;
};

static int by_kind(const void *a, const void *b) {
  const struct report_life *first = ((const struct member *)a)->life,
                           *second = ((const struct member *)b)->life;
  int order = COMPARE(first->site, second->site);
  return order ? order : COMPARE(first->bytes, second->bytes);
}

/* A step may end, and the watching with it, before the program takes its slice of a result. */
static bool shows_view(const struct report_life_log *log, const struct report_life *life) {
  const struct capture_round *round = life_round_at(log, life->read);
  return life->viewed_bytes && round &&
         life_reads_were_seen(log, life->read, LESSER(life->freed, round->last + 1));
}

/* Blocks of one site and size are the same tensor in different steps, so those of a round that was
 * not watched take after the others, as far as these agree. */
static void lend_within(const struct report_life_log *log, const struct member *first,
                        const struct member *end) {
  const struct report_life *shaped = NULL, *named = NULL, *viewed = NULL, *held = NULL;
  uint32_t flags = 0;
  bool shapes_agree = true, names_agree = true;
  for (const struct member *at = first; at < end; at++) {
    const struct report_life *life = at->life;
    if (life->shape.rank && !shaped) shaped = life;
    if (life->name && !named) named = life;
    if (!viewed && shows_view(log, life)) viewed = life;
    if (life->variable) held = life;
    if (life->flags & LIFE_UNTRAINED) flags |= life->flags & UNTRAINED_FLAGS;
    if (life->shape.rank) shapes_agree &= report_shapes_are_equal(life->shape, shaped->shape);
    if (life->name) names_agree &= strcmp(life->name, named->name) == 0;
  }
  for (const struct member *at = first; at < end; at++) {
    struct report_life *life = at->life;
    if (shaped && shapes_agree && !life->shape.rank) {
      life->shape = shaped->shape;
      life->dtype = shaped->dtype;
    }
    if (named && names_agree && !life->name && life->role == named->role) life->name = named->name;
    if (viewed && !shows_view(log, life)) life->viewed_bytes = viewed->viewed_bytes;
    /* The first step runs before any gradient has shown a weight that no optimizer has. */
    if (flags && !(life->flags & LIFE_UNTRAINED))
      life->flags = (life->flags & ~LIFE_HANDED_ON) | flags;
    life->flags |= flags & LIFE_PASS_UNTRAINED;
    if (held && !life->variable && life->freed != LIFE_NEVER && life->phase != PHASE_STARTUP &&
        life->freed_phase == held->freed_phase && life->role == held->role &&
        life->born > held->born) {
      life->variable = held->variable;
      life->flags |= held->flags & LIFE_IS_VARIABLE;
    }
  }
}

static void complete(const struct analysis *analysis, struct report_life_log *log) {
  struct member *members = ARENA_NEW(analysis->arena, struct member, log->life_count);
  for (size_t i = 0; i < log->life_count; i++) {
    struct report_life *life = members[i].life = &log->lives[i];
    const struct report_stack *stack = report_site_stack(analysis->process->modules, life->site);
    if (life->role == ROLE_OTHER && stack) life->role = stack->role;
    if (life->role == ROLE_OTHER && life->site & SITE_IMPORT) life->role = ROLE_IMPORTS;
    for (const struct capture_round *at = log->rounds; at < log->rounds + log->round_count; at++)
      life->outlasts_a_step |= life->born < at->first && at->last <= life->freed &&
                               at->high_bytes && !at->is_evaluation &&
                               at->step <= analysis->process->steps;
  }
  arena_sort(analysis->arena, members, log->life_count, sizeof *members, by_kind);
  const struct member *last = members + log->life_count;
  for (const struct member *first = members, *end = first; first < last; first = end) {
    while (end < last && by_kind(first, end) == 0) end++;
    lend_within(log, first, end);
  }
}

void lifetimes_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  for (struct report_space *space = process->spaces; space < process->spaces + process->space_count;
       space++) {
    if (!space->life_log) continue;
    complete(analysis, space->life_log);
    lifetimes_find_largest(analysis, space);
    lifetimes_compare_steps(analysis, space);
    lifetimes_draw_round(analysis, space);
  }
}
