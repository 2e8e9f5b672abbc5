#include "cli/symbols/symbolise.h"

#include "cli/symbols/binary.h"
#include "features/stacks/analyse_names.h"

static struct binary *open_module(struct arena *arena, const struct report_modules *modules,
                                  const struct report_module *module, const char **problem) {
  (void)arena, (void)modules;
  return binary_open(module, problem);
}

static const struct frame_source source = {open_module, binary_frames};

void symbolise_stack(struct arena *arena, struct report_process *process,
                     struct report_stack *stack) {
  stacks_name(arena, process, stack, &source);
}

void symbolise_process(struct arena *arena, struct report_process *process) {
  stacks_name_all(arena, process, &source);
}
