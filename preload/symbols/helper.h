/* Has the memspy command that came with the library look up the lines of native frames
 * (features/stacks/model_handover.h). The program sees no child, signal or descriptor of it. */
#pragma once

#include "features/stacks/model.h"

/* For the end of the program; only a process's first call counts. It gives up silently where there
 * is no such command, or where it cannot be run safely. Keeps errno. */
void helper_ask(bool names_all);

bool helper_has_answered(void);

/* The frames at an offset of the capture's `module`th module, or NULL. */
const struct report_frame *helper_frames(uint64_t module, uint64_t offset, size_t *count);
/* Whether the command could read that module. */
bool helper_knows_module(uint64_t module);
