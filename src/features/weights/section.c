#include "features/weights/section.h"

const struct report_section weights_section = {.read = weights_read, .analyse = weights_analyse};
