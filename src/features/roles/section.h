/* The stages of roles_section. The first screen shows what it finds. */
#pragma once

#include "report/model/section.h"

void roles_read(struct reader *reader);
void roles_analyse(const struct analysis *analysis);
extern const struct field_table roles_space_table, roles_op_table;
