#include "features/stacks/analyse_names.h"

#include "features/stacks/analyse_runtimes.h"
#include "report/model/engine.h"

static struct binary *open_module(struct arena *arena, struct report_process *process,
                                  const struct report_module *of_frame,
                                  const struct frame_source *source) {
  struct report_module *module = &process->modules->items[of_frame - process->modules->items];
  if (module->opened) return module->binary;
  module->opened = true;
  const char *problem;
  if (!(module->binary = source->open(arena, process->modules, module, &problem)))
    report_warn(arena, process, "no_symbols", "%s %s, so its frames are shown as offsets.",
                module->path, problem);
  return module->binary;
}

static void name_frames(struct arena *arena, struct report_process *process,
                        struct report_stack *stack, const struct frame_source *source) {
  struct found {
    const struct report_frame *frames;
    size_t count;
  } *found = ARENA_NEW(arena, struct found, stack->frame_count);
  size_t total = 0;
  for (size_t i = 0; i < stack->frame_count; i++) {
    const struct report_frame *frame = &stack->frames[i];
    struct binary *binary =
        frame->module ? open_module(arena, process, frame->module, source) : NULL;
    found[i] = (struct found){frame, 1};
    if (binary) found[i].frames = source->frames(binary, frame->offset, &found[i].count);
    total += found[i].count;
  }
  struct report_frame *named = ARENA_NEW(arena, struct report_frame, total), *next = named;
  for (size_t i = 0; i < stack->frame_count; i++) {
    for (size_t j = 0; j < found[i].count; j++, next++) {
      *next = found[i].frames[j];
      next->module = stack->frames[i].module;
    }
  }
  stack->frames = named;
  stack->frame_count = total;
}

void stacks_name(struct arena *arena, struct report_process *process, struct report_stack *stack,
                 const struct frame_source *source) {
  if (stack->is_named) return;
  stack->is_named = true;
  name_frames(arena, process, stack, source);
  runtimes_recognise(stack);
}

void stacks_name_all(struct arena *arena, struct report_process *process,
                     const struct frame_source *source) {
  if (!process->modules || process->modules->symbolised) return;
  process->modules->symbolised = true;
  const struct report_space *heap = process->spaces;
  for (const struct report_op *op = heap->ops; op < heap->ops + heap->op_count; op++)
    for (size_t i = 0; op->stacks && i < op->stacks->count; i++)
      stacks_name(arena, process, &op->stacks->items[i], source);
  ENGINES_EACH(engine)
    if (engine->explain_stacks) engine->explain_stacks(arena, process);
}
