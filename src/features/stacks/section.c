#include "features/stacks/section.h"

const struct report_section stacks_section = {
    .read = stacks_read,
    .analyse = stacks_analyse,
    .op_fields = &stacks_op_table,
    .process_fields = &stacks_process_table,
    .space_text = stacks_write_text,
};
