#include "symbols/frames.h"

#include <stdlib.h>

#include "features/stacks/analyse_names.h"
#include "symbols/elf_names.h"
#include "symbols/helper.h"

struct binary {
  struct arena *arena;
  const struct report_modules *modules;
  const struct report_module *module;
  bool is_read;
  struct report_frame *frames; /* all that any stack has in it, by offset */
  size_t frame_count;
};

static int by_offset(const void *a, const void *b) {
  return COMPARE(((const struct report_frame *)a)->offset,
                 ((const struct report_frame *)b)->offset);
}

/* Returns NULL, or why the file cannot be used. */
static const char *read_names(struct binary *binary) {
  const struct report_modules *modules = binary->modules;
  struct report_frame *frames = NULL;
  size_t count = 0;
  for (size_t id = 0; id < modules->site_stack_count; id++) {
    const struct report_stack *stack = &modules->site_stacks[id];
    for (size_t i = 0; i < stack->frame_count; i++)
      if (stack->frames[i].module == binary->module)
        *ARENA_APPEND(binary->arena, frames, count) =
            (struct report_frame){.offset = stack->frames[i].offset, .line = REPORT_UNMEASURED};
  }
  arena_sort(binary->arena, frames, count, sizeof *frames, by_offset);
  for (size_t i = 0; i < count; i++)
    if (!i || frames[i].offset != frames[i - 1].offset) frames[binary->frame_count++] = frames[i];
  binary->frames = frames;
  binary->is_read = true;
  return elf_names_find(binary->arena, binary->module, frames, binary->frame_count);
}

static uint64_t index_of(const struct binary *binary) {
  return (uint64_t)(binary->module - binary->modules->items);
}

static struct binary *open_module(struct arena *arena, const struct report_modules *modules,
                                  const struct report_module *module, const char **problem) {
  struct binary *binary = ARENA_NEW(arena, struct binary, 1);
  *binary = (struct binary){arena, modules, module};
  *problem = helper_knows_module(index_of(binary)) ? NULL : read_names(binary);
  return *problem ? NULL : binary;
}

static const struct report_frame *find_frames(struct binary *binary, uint64_t offset,
                                              size_t *count) {
  const struct report_frame *answered = helper_frames(index_of(binary), offset, count);
  if (answered) return answered;
  if (!binary->is_read) read_names(binary);
  *count = 1;
  struct report_frame *unnamed = ARENA_NEW(binary->arena, struct report_frame, 1);
  *unnamed = (struct report_frame){.offset = offset, .line = REPORT_UNMEASURED};
  const struct report_frame *named =
      binary->frames
          ? bsearch(unnamed, binary->frames, binary->frame_count, sizeof *named, by_offset)
          : NULL;
  return named ? named : unnamed;
}

static const struct frame_source source = {open_module, find_frames};

void frames_name(struct arena *arena, struct report_process *process, struct report_stack *stack) {
  process->modules->has_names_alone = !helper_has_answered();
  stacks_name(arena, process, stack, &source);
}

void frames_name_all(struct arena *arena, struct report_process *process) {
  stacks_name_all(arena, process, &source);
}
