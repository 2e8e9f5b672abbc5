#include <string.h>

#include "features/stacks/model.h"
#include "features/stacks/section.h"
#include "report/model/model.h"

static const char *module_name(const void *owner) {
  const struct report_frame *frame = owner;
  return frame->module ? frame->module->name : NULL;
}

static bool has_module(const void *owner) { return module_name(owner); }

static const struct field frame_fields[] = {
    FIELD(report_frame, function, "Demangled, without parameters."),
    FIELD(report_frame, file, "The source file, if the module has debug information."),
    FIELD(report_frame, line, "The line in that file."),
    FIELD(report_frame, inlined, "Whether it was inlined into the next frame."),
    FIELD_AS("module", report_frame, saved_module,
             "The `name` of its module. Null for generated code.", .text_of = module_name),
    FIELD(report_frame, offset, "Of the call in the module, as `addr2line` takes it.",
          .is_present = has_module, .zero_if_missing = true),
};
static const struct field_table frame_table =
    FIELD_TABLE(report_frame, "frame", "One call in a stack.", frame_fields);

static const struct field figures_fields[] = {
    FIELD(report_site_figures, at_peak_bytes, "What it held when the space peaked.",
          .required = true),
    FIELD(report_site_figures, live_bytes,
          "What it held at the last reading, which is after any teardown.", .required = true),
    FIELD(report_site_figures, total_bytes, "All that it ever asked for.", .required = true),
    FIELD(report_site_figures, allocs, "Its allocations.", .required = true),
    FIELD(report_site_figures, frees, "Frees of its blocks.", .required = true),
};
static const struct field_table figures_table = FIELD_TABLE(
    report_site_figures, "remainder", "A part of an op that has no stack.", figures_fields);

static const struct field stack_fields[] = {
    FIELD_INLINE(report_stack, figures, figures_table),
    FIELD(report_stack, purpose, "Such as `KV cache`, where the runtime is a known one."),
    FIELD(report_stack, truncated, "Whether the outermost frames are missing."),
    FIELD(report_stack, allocator_frames, "How many of the first frames only pass the request on.",
          .required = true),
    FIELD_LIST("frames", report_stack, frames, frame_count, frame_table, "Innermost first."),
};

static const char *finish_stack(struct arena *arena, void *owner) {
  (void)arena;
  const struct report_stack *stack = owner;
  return stack->allocator_frames < stack->frame_count
             ? NULL
             : "a stack with more frames than allocator_frames";
}

static const struct field_table stack_table =
    FIELD_TABLE(report_stack, "stack", "The blocks of an op that came from one place.",
                stack_fields, .finish = finish_stack);

static const struct field no_stack_fields[] = {
    FIELD_PART("skipped", report_stacks, skipped, figures_table, "Large blocks that got no stack.",
               .required = true),
    FIELD_PART("small", report_stacks, small, figures_table, "Blocks below `min_block_bytes`.",
               .required = true),
};
static const struct field_table no_stack_table =
    FIELD_TABLE(report_stacks, NULL, NULL, no_stack_fields);

static const struct field stacks_fields[] = {
    FIELD_GROUP("no_stack", no_stack_table,
                "With `stacks`, it adds up to the op. Both keys are left out of an op that gets no "
                "stacks."),
    FIELD_LIST("stacks", report_stacks, items, count, stack_table,
               "Largest `at_peak_bytes` first."),
};
static const struct field_table stacks_table =
    FIELD_TABLE(report_stacks, NULL, NULL, stacks_fields);

static const struct field op_fields[] = {FIELD_INLINE_POINTER(report_op, stacks, stacks_table)};
const struct field_table stacks_op_table = FIELD_TABLE(report_op, NULL, NULL, op_fields);

static const struct field module_fields[] = {
    FIELD(report_module, name, "Its file name.", .required = true),
    FIELD(report_module, path, "Where it was loaded from.", .required = true),
    FIELD(report_module, build_id, "In hexadecimal."),
};
static const struct field_table module_table =
    FIELD_TABLE(report_module, NULL, NULL, module_fields);

static const struct field weights_file_fields[] = {
    FIELD(report_weights_file, path, "Where it was mapped from.", .required = true),
    FIELD(report_weights_file, mapped_bytes, "The most of it that was seen mapped.",
          .required = true),
};
static const struct field_table weights_file_table =
    FIELD_TABLE(report_weights_file, NULL, NULL, weights_file_fields);

static const struct field modules_fields[] = {
    FIELD(report_modules, min_block_bytes, "The size from which every block gets a stack.",
          .required = true),
    FIELD(report_modules, symbolised, "Whether the frames' names have been looked up."),
    FIELD_LIST("modules", report_modules, items, count, module_table,
               "The program and the libraries that frames refer to."),
    FIELD_LIST("weights_files", report_modules, weights_files, weights_file_count,
               weights_file_table,
               "Model files that are mapped, and so have no block and no stack."),
};
static const struct field_table modules_table = FIELD_TABLE(
    report_modules, "stacks", "What the call stacks of a process share.", modules_fields);

static const struct field process_fields[] = {
    FIELD_OBJECT("stacks", report_process, modules, modules_table, "Null if call stacks are off."),
};

/* If two modules share the name, neither may be opened for symbols. */
static const struct report_module *find_module(const struct report_modules *modules,
                                               const char *name) {
  struct report_module *found = NULL;
  for (struct report_module *at = modules->items; at < modules->items + modules->count; at++) {
    if (strcmp(at->name, name) != 0) continue;
    if (!found) found = at;
    if (strcmp(at->path, found->path) != 0) found->raw_path = "";
  }
  return found;
}

static bool link_frames(const struct report_modules *modules, const struct report_stacks *stacks) {
  for (size_t i = 0; stacks && i < stacks->count; i++) {
    const struct report_stack *stack = &stacks->items[i];
    for (struct report_frame *at = stack->frames; at < stack->frames + stack->frame_count; at++)
      if (at->saved_module && !(at->module = find_module(modules, at->saved_module))) return false;
  }
  return true;
}

static const char *link_modules(struct arena *arena, void *owner) {
  (void)arena;
  struct report_process *process = owner;
  if (!process->space_count) process->modules = NULL; /* stacks belong to the first space */
  struct report_modules *modules = process->modules;
  for (size_t i = 0; modules && i < modules->count; i++)
    modules->items[i].raw_path = modules->items[i].path;
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    for (struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
      if (!modules) op->stacks = NULL;
      if (!link_frames(modules, op->stacks))
        return "a process whose frames are all in its stacks.modules";
    }
  }
  return NULL;
}

const struct field_table stacks_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields, .finish = link_modules);
