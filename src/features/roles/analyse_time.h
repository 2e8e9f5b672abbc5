/* A space's phases, and its roles over time. */
#pragma once

#include "report/model/analysis.h"

/* The space was followed, and has its roles. */
void roles_analyse_time(const struct analysis *analysis, struct report_space *space);
