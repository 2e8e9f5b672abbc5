#include "report/section.h"

const struct report_section cuda_section = {0};
