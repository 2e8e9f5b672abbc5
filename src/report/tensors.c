#include "report/section.h"

const struct report_section tensors_section = {0};
