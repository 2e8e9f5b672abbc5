/* The text of a line, from the file that ran. */
#pragma once

#include "report/model/place.h"

/* Without its indentation. NULL if the file is gone, has changed or is too large. */
const char *lines_read_source(struct arena *arena, const struct report_source *source,
                              int64_t line);
