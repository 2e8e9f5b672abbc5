/* The parts of the analysis of one space's log. */
#pragma once

#include "report/model/analysis.h"

void lifetimes_find_largest(const struct analysis *analysis, struct report_space *space);
void lifetimes_compare_steps(const struct analysis *analysis, struct report_space *space);
void lifetimes_draw_round(const struct analysis *analysis, struct report_space *space);
