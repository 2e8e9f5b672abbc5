/* Where a command's result goes: to stdout if `path` is NULL or "-". A file is replaced whole or
 * not at all. These end the program with one line if that fails. */
#pragma once

#include <stdio.h>

/* Says that the command reads `path`, which is stdin for "-". No output then replaces that file,
 * under any name. Nor does one replace a capture or a job file, whether it is read or not. */
void output_protect(const char *path);

/* One at a time. The writer may ignore errors, which output_close finds. */
FILE *output_open(const char *path);
void output_close(FILE *to);

void output_write(const char *path, const void *data, size_t bytes);
