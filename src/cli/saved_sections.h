/* Reads back what the report's sections add to the JSON. */
#pragma once

#include "cli/saved_fields.h"

void saved_op_sections(const struct saved *from, struct report_op *op);
void saved_space_sections(const struct saved *from, struct report_space *space);
void saved_process_sections(const struct saved *from, struct report_process *process);
