#include "features/fit/section.h"

const struct report_section fit_section = {.read = fit_read};
