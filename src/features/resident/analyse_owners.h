/* Who made the mappings and large blocks that resident pages belong to, and what follows from that
 * for pages that the kernel cannot drop. */
#pragma once

#include "report/model/analysis.h"

void owners_analyse(const struct analysis *analysis);
