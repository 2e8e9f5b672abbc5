/* Names the frames of native stacks. The command and the library each bring their own symbols. */
#pragma once

#include "features/stacks/model.h"

struct frame_source {
  /* NULL if the module's file cannot be used, with the reason in `problem`. */
  struct binary *(*open)(struct arena *arena, const struct report_modules *modules,
                         const struct report_module *module, const char **problem);
  /* The frames at an offset, without their module: inlined ones first, and at least one. */
  const struct report_frame *(*frames)(struct binary *binary, uint64_t offset, size_t *count);
};

/* Neither does anything the second time. */
void stacks_name(struct arena *arena, struct report_process *process, struct report_stack *stack,
                 const struct frame_source *source);
/* Names the stacks of all ops, and lets the engines draw their conclusions from them. */
void stacks_name_all(struct arena *arena, struct report_process *process,
                     const struct frame_source *source);
