/* The files and functions that Python frames name. Each is kept once, in private memory and in the
 * capture, under an id that a forked child keeps. The caller lets one thread in at a time. */
#pragma once

#include "engines/cpython/stacks/format.h"

/* The folder of the standard library, and when the process that began this interpreter started. */
void python_names_start(const char *standard_library, int64_t start_unix_ns);

enum python_origin python_origin_of(const char *path);

/* Each gives an id, or -1 without room. The last quarter of the room is for `urgent` names. */
int32_t python_file_id(const char *path, bool urgent);
int32_t python_function_id(const char *name, bool urgent);

/* Writes all names into a new capture. Returns false without memory. */
bool python_names_restart(void);
