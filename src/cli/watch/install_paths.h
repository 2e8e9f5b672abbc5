/* Finds memspy's own files relative to the running program, in a build tree or an install that
 * may have been moved. */
#pragma once

#include "base/arena.h"

/* The absolute path of `name`, which is beside the program in a build tree and in the library
 * folder once installed. NULL if it is in neither place. */
const char *home_find(struct arena *arena, const char *name);
