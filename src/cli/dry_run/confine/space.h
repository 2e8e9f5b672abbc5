/* Keeps the scratch copy small. What a dry run saves is mostly zeros, which become holes. */
#pragma once

#include "base/base.h"

/* From now on the file system of `folder` is watched. */
void space_watch(const char *folder);
/* Stops the job before it fills that file system, which others need too. */
void space_check(void);

/* Copies the contents of `path` into an empty file. Returns 0 or an errno value. */
int space_copy(const char *path, int to_fd);
/* Frees the blocks of zeros in this part of a file. */
void space_free_zeros(const char *path, int64_t start, int64_t end);
