/* A site with both stacks is known by the interpreter's alone, so no native name is looked up for
 * it. Frames that are the same place share one index. */
#include "features/lines/analyse_frames.h"

#include "features/lines/analyse_wrappers.h"
#include "report/model/engine.h"

static void list_stacks(struct arena *arena, const struct report_process *process,
                        struct line_stacks *stacks) {
  struct line_stack *all = NULL;
  size_t count = 0;
  for (size_t id = 0; id < process->space_count; id++) {
    const struct report_sites *sites = process->spaces[id].sites;
    for (size_t i = 0; sites && i < sites->count; i++)
      if (lines_stack_key(sites->items[i].key))
        ARENA_APPEND(arena, all, count)->key = lines_stack_key(sites->items[i].key);
  }
  arena_sort(arena, all, count, sizeof *all, lines_by_key);
  stacks->items = all;
  for (size_t i = 0; i < count; i++)
    if (!i || all[i].key != all[stacks->count - 1].key) all[stacks->count++] = all[i];
}

/* A hash table of the process's frames, by place. */
struct frame_index {
  struct arena *arena;
  struct report_process *process;
  uint32_t *slots; /* an index + 1, or 0 */
  size_t capacity;
};

static uint32_t *slot_of(const struct frame_index *index, const struct report_place *place) {
  uint64_t hash = (uint64_t)place->line * 31 + (uint64_t)place->offset;
  for (const char *at = place->function; at && *at; at++) hash = hash * 31 + (uint8_t)*at;
  for (const char *at = place->file; at && *at; at++) hash = hash * 31 + (uint8_t)*at;
  size_t at = (hash * 0x9E3779B97F4A7C15 >> 32) % index->capacity;
  while (index->slots[at] && report_by_place(&index->process->frames[index->slots[at] - 1], place))
    at = (at + 1) % index->capacity;
  return &index->slots[at];
}

static int64_t index_of(struct frame_index *index, const struct report_place *place) {
  struct report_process *process = index->process;
  if (2 * process->frame_count >= index->capacity) {
    index->capacity = GREATER(8 * process->frame_count, 256);
    index->slots = ARENA_NEW(index->arena, uint32_t, index->capacity);
    for (size_t i = 0; i < process->frame_count; i++)
      *slot_of(index, &process->frames[i]) = (uint32_t)i + 1;
  }
  uint32_t *slot = slot_of(index, place);
  if (!*slot) {
    *ARENA_APPEND(index->arena, process->frames, process->frame_count) = *place;
    *slot = (uint32_t)process->frame_count;
  }
  return *slot - 1;
}

static bool find_native_stack(const struct analysis *analysis, uint64_t site,
                              struct engine_stack *to) {
  struct report_stack *stack = report_site_stack(analysis->process->modules, site);
  if (!stack) return false;
  if (analysis->choices.name_frames)
    analysis->choices.name_frames(analysis->arena, analysis->process, stack);
  const struct line_stacks *known = analysis->process->line_stacks;
  *to = (struct engine_stack){
      .frames = ARENA_NEW(analysis->arena, struct report_place, stack->frame_count),
      .frame_count = stack->frame_count,
      .own =
          lines_frame_past_wrappers(known ? known->wrappers : NULL, stack, analysis->choices.own),
      .truncated = stack->truncated};
  for (size_t i = 0; i < stack->frame_count; i++)
    to->frames[i] = report_frame_place(&stack->frames[i]);
  const struct report_frame *own = &stack->frames[to->own];
  if (own->file && own->module)
    to->source = (struct report_source){.raw_path = own->file, .binary = own->module->raw_path};
  return true;
}

/* Sets what `to` says of the user's own frame, and gives all frames: none if there is no stack. */
static struct engine_stack find_stack(const struct analysis *analysis, struct line_stack *to) {
  struct engine_stack stack = {0};
  bool is_interpreted = false;
  ENGINES_EACH(engine)
    if (engine->find_stack && !is_interpreted)
      is_interpreted = engine->find_stack(analysis, to->key, &stack);
  if (!is_interpreted && !find_native_stack(analysis, to->key, &stack)) return stack;
  to->own = stack.frames[stack.own];
  to->source = stack.source;
  to->truncated = stack.truncated;
  ENGINES_EACH(engine) {
    if (is_interpreted || !engine->name_module || !to->own.library) continue;
    const char *name = engine->name_module(analysis->process, to->own.library);
    if (!name) continue;
    to->own =
        (struct report_place){NULL, REPORT_UNMEASURED, name, to->own.library, REPORT_UNMEASURED};
    to->source.raw_path = NULL;
  }
  return stack;
}

const struct line_stack *lines_find_stack(const struct analysis *analysis, uint64_t site) {
  struct line_stack *stack = ARENA_NEW(analysis->arena, struct line_stack, 1);
  stack->key = lines_stack_key(site);
  return find_stack(analysis, stack).frame_count ? stack : NULL;
}

const struct report_place *lines_find_place(const struct analysis *analysis, uint64_t site) {
  const struct line_stack *stack = lines_find_stack(analysis, site);
  return stack ? &stack->own : NULL;
}

void lines_find_frames(const struct analysis *analysis) {
  struct line_stacks *stacks = ARENA_NEW(analysis->arena, struct line_stacks, 1);
  struct frame_index index = {analysis->arena, analysis->process};
  list_stacks(analysis->arena, analysis->process, stacks);
  stacks->wrappers = lines_find_wrappers(analysis);
  analysis->process->line_stacks = stacks;
  for (struct line_stack *to = stacks->items; to && to < stacks->items + stacks->count; to++) {
    struct engine_stack stack = find_stack(analysis, to);
    to->frames = ARENA_NEW(analysis->arena, int64_t, stack.frame_count);
    to->frame_count = stack.frame_count;
    for (size_t i = 0; i < stack.frame_count; i++)
      to->frames[i] = index_of(&index, &stack.frames[i]);
  }
}
