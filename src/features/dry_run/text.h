#pragma once

#include "features/dry_run/model.h"
#include "report/render/page.h"

/* The verdict, with which a report opens. Unless `is_whole`, it lists only the first guesses. */
void dry_run_write_verdict(struct page *page, const struct report_dry_run *run, bool is_whole);
