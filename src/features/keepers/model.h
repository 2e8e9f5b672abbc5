/* What the searches for keepers found. A saved report has only what was concluded from it. */
#pragma once

#include "features/keepers/format.h"

struct report_keepers {
  struct report_answer {
    uint64_t site;
    enum keeper_kind kind;
    const char *chain; /* each step ends with KEEPER_STEP_END */
  } * answers;         /* the last for each site, by site */
  size_t answer_count;
  struct report_garbage {
    struct garbage_count count;
    const char *cycle;
  } * garbage;
  size_t garbage_count;
};
