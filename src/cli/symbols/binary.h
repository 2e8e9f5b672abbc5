/* What the files on this machine say about a module's addresses. Files and answers are kept until
 * the program ends, so many captures of one program cost little more than one. */
#pragma once

#include "features/stacks/model.h"

struct binary;

/* Adds a debug file, an unstripped copy or a folder of them. Each serves the module that has its
 * build id. Ends the program if `path` holds none. */
void binary_add_symbols(const char *path);

/* NULL, with the reason in `problem`, unless a file is found that is the one that was loaded. */
struct binary *binary_open(const struct report_module *module, const char **problem);

/* The frames at `offset`, innermost first: several where calls were inlined, and never none. They
 * have no module. */
const struct report_frame *binary_frames(struct binary *binary, uint64_t offset, size_t *count);
