#include "report/section.h"

const struct report_section stacks_section = {0};
