#include "report/model_stacks.h"
#include "report/section.h"

const char *report_frame_label(struct arena *arena, const struct report_frame *frame) {
  if (frame->function) return frame->function;
  if (!frame->module) return "(generated code)";
  return arena_printf(arena, "%s+0x%llx", frame->module->name, (unsigned long long)frame->offset);
}

const struct report_section stacks_section = {0};
