#pragma once

#include <stdbool.h>

/* Within a look: gives the log of lifetimes the variables that lead to its blocks. */
void name_large_blocks(bool at_exit);
