/* Names native frames for the library's own reports: with what the command has answered, and
 * otherwise from the modules' tables of symbols. */
#pragma once

#include "features/stacks/model.h"

void frames_name(struct arena *arena, struct report_process *process, struct report_stack *stack);
void frames_name_all(struct arena *arena, struct report_process *process);
