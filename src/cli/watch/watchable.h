/* Tells whether the loader will preload a library into a program. */
#pragma once

#include "base/arena.h"

/* NULL, or why `command`, as execvp would find it, cannot be watched with `library`. */
const char *watchable_obstacle(struct arena *arena, const char *command, const char *library);
