#pragma once

#include "base/buffer.h"
#include "features/measure/model.h"

/* Source that is in no file, such as a notebook's cell. */
struct measure_cell {
  const char *file; /* NULL ends a list */
  const char *label, *text;
};

/* Writes a JSON object with the roles, the lines, a `headline`, and the `details` that follow it.
 */
void measure_write(struct buffer *out, const struct measured *measured,
                   const struct measure_cell *cells);
