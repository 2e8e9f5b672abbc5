#pragma once

#include "features/lifetimes/model_replay.h"
#include "report/render/page.h"

/* The table of the largest blocks at the space's peak, with as many rows as the page allows. */
void lifetimes_write_largest(struct page *page, const struct report_space *space);

void lifetimes_write_plan(struct page *page, const struct report_space *space,
                          const struct life_plan *plan, int64_t target_bytes);
