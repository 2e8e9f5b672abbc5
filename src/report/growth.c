#include "report/section.h"

const struct report_section growth_section = {0};
