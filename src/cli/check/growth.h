/* Holds a process to --max-growth. */
#pragma once

#include "cli/check/verdict.h"
#include "features/growth/model.h"

struct growth_budget {
  const char *space, *op;                   /* NULL if not given */
  int64_t bytes_per_step, bytes_per_second; /* negative if not given */
};

bool growth_has_budget(struct growth_budget budget);

/* `subject` names the space, for the finding. */
void growth_check_space(struct verdict *verdict, struct arena *scratch, struct growth_budget budget,
                        const struct report_process *process, const char *space,
                        const char *subject);

/* For a process that does the work: gives the reason if its growth could not be judged. */
void growth_doubt(struct verdict *verdict, struct growth_budget budget,
                  const struct report_process *process);
