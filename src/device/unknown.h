/* A call that this library does not know fails, and the recorder is told its name. */
#pragma once

#include "base/base.h"

/* Each returns CUDA_NOT_SUPPORTED. The second is for a known call with an unknown argument. */
int unknown_call(const char *name);
int unknown_variant(const char *name, int argument);

/* This library's function of that name, or else one that calls unknown_call. */
void *unknown_or_ours(const char *name);

/* NVIDIA's own libraries are still loaded, and would serve every name that this one lacks. This
 * turns the imports of such names, in all objects that were loaded since the last call, into
 * unknown calls. It is cheap if there are none. Call it with no lock held. */
void unknown_catch_imports(void);

/* Whether an object is loaded whose file name starts with `prefix`. */
bool unknown_has_runtime(const char *prefix);
