/* The Python code that the library holds, so that nothing on disk or in the environment has to lead
 * an interpreter to it. Call these with the GIL. */
#pragma once

#include "engines/cpython/api/api.h"

/* Runs _memspy.py, which serves the rest and registers `at_exit`. Returns the standard library's
 * folder as a new bytes object, or NULL with an exception set. */
void *python_start_scripts(python_call *at_exit);
