/* The stages of screen_section. */
#pragma once

#include "report/model/section.h"

void screen_analyse(const struct analysis *analysis);
extern const struct field_table screen_process_table;
