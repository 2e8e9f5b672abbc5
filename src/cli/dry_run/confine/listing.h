/* Makes the listing of a folder show both trees. */
#pragma once

#include "cli/dry_run/confine/rules.h"

/* The handler of getdents64. */
void listing_read(struct call *call, const struct rule *rule);
