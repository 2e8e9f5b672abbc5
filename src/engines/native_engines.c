/* The engines whose native objects the search for keepers can follow. */
#include "engines/cpython/keepers/walk/engine.h"

extern const struct native_engine torch_native_engine;

const struct native_engine *const native_engines[] = {&torch_native_engine, NULL};
