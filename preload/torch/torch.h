/* What the files of the PyTorch integration share. */
#pragma once

#include <link.h>

#include "base/base.h"

/* attach.c: whether a PyTorch that memspy may attach to has been loaded. */
bool torch_is_accepted(void);

/* version.c: the version that `library` was built as, such as "2.3.1", or NULL. */
const char *torch_version(const struct link_map *library);

/* operators.c. The first returns false if `library` lacks a symbol. */
bool torch_watch_operators(const struct link_map *library);
bool torch_operators_are_watched(void);

/* steps.c. Call these inside a guard. */
void torch_end_startup(void);
void torch_model_ended(void);
void torch_optimizer_exists(void);
void torch_optimizer_stepped(void);
/* Counts a step that the program marked itself. PyTorch's own no longer count after that. */
void torch_program_stepped(void);
