#pragma once

#include "features/measure/model.h"

/* `sites` has all of the figures' site_count. */
struct measured measure_analyse(const struct analysis *analysis,
                                const struct measure_figures *figures,
                                const struct measure_site *sites);
