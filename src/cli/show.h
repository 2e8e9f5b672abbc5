/* Prints a report of any number of processes. */
#pragma once

#include <stdio.h>

#include "report/model.h"

/* The text leaves minor descendants out, and says how many. Returns false if writing failed. */
bool show_report(struct arena *arena, const struct report *report, bool as_json, FILE *to);
