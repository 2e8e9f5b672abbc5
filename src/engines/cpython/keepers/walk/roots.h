/* Where a search starts: the locals of every thread's frames, and the modules. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

struct root_visitor {
  /* Either may be NULL. Frames come from the outermost in. */
  void (*frame)(uintptr_t frame, const void *function, bool is_users);
  void (*module)(uintptr_t module, uintptr_t globals, const void *name, bool is_users);
};

/* A frame's globals come as a module too, with 0 for its object: exec may have made them. */
void roots_each(const struct root_visitor *visitor);

/* The str that names a module's file, or 0. */
uintptr_t roots_file_of(uintptr_t globals);
