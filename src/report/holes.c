#include "report/section.h"

const struct report_section holes_section = {0};
