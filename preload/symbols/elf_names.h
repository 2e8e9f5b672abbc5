/* Reads the names of functions from a module's file, with no library and little memory. */
#pragma once

#include "features/stacks/model.h"

/* Gives each of the frames, which are by offset, its function. Returns NULL, or why the file cannot
 * be used. */
const char *elf_names_find(struct arena *arena, const struct report_module *module,
                           struct report_frame *frames, size_t count);
