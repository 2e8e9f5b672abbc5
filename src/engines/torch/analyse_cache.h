#pragma once

#include "report/model/model.h"

/* The space has `tensors`, as they were read. */
void torch_analyse_cache(struct arena *arena, struct report_process *process,
                         const struct report_space *space);
