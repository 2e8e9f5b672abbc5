/* A measure follows every space from a moment of the program's choosing, and finds its highest
 * level since. It keeps figures of its own, outside the capture, so the process's peak and other
 * measures stay as they are. In a forked child, the open measures begin again at the fork.
 *
 * Call these inside a guard, with no lock held. */
#pragma once

#include "features/measure/format.h"

/* NULL without memory. With `leaves_out_imports`, what the report calls imports does not count. */
struct measure *measure_begin(bool leaves_out_imports);

/* Labels that come after this still reach its roles. */
void measure_stop(struct measure *measure);

/* Index 0 is "host", all of the host's memory together, and the spaces follow. The name is empty
 * for one that is not watched. Returns false past the last. */
bool measure_read(struct measure *measure, uint32_t index, struct measure_figures *figures,
                  struct measure_site *sites, size_t capacity);

void measure_free(struct measure *measure);
