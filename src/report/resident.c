#include "report/section.h"

const struct report_section resident_section = {0};
