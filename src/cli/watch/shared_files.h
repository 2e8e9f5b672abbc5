/* Finds the files that the job keeps in memory. The cgroup is charged for them, though they are in
 * no process's PSS unless it maps them. */
#pragma once

#include "cli/watch/tree.h"

/* The bytes in /dev/shm, whoever wrote them. */
int64_t shared_files_level(void);

/* Updates the job's largest files, unless it had more at an earlier time and `at_kill` is false. */
void shared_files_find(struct tree *tree, bool at_kill);
