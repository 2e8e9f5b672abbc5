#include "report/section.h"

const struct report_section timeline_section = {0};
