#pragma once

#include "features/dry_run/model.h"

/* Gives the processes of each dry run in `report` one verdict, in place of that of each alone. Call
 * it once their endings are known. */
void dry_run_judge_all(struct arena *arena, struct report *report);

/* The verdict on these processes, which all have an emulation. */
struct report_dry_run *dry_run_judge(struct arena *arena, const struct report_process **processes,
                                     size_t count);
