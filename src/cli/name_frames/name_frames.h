/* The command's side of features/stacks/model_handover.h. Only the library runs it. */
#pragma once

#include "base/arena.h"

/* Returns the exit status. */
int name_frames_run(struct arena *arena, bool names_all);
