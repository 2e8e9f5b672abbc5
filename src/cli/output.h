/* Where a command's result goes. */
#pragma once

#include "base/base.h"

/* Writes to stdout if `path` is NULL or "-". A file is replaced whole or not at all. Ends the
 * program with one line if that fails. */
void output_write(const char *path, const void *data, size_t bytes);
