/* Reads what a function takes and gives from its debug information. */
#pragma once

#include <elfutils/libdw.h>

#include "features/stacks/model.h"

/* `function` is a subprogram or an inlined call. */
struct report_signature signature_of(Dwarf_Die *function);
