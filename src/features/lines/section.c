#include "features/lines/section.h"

const struct report_section lines_section = {
    .analyse = lines_analyse,
    .process_fields = &lines_process_table,
    .space_fields = &lines_space_table,
    .op_fields = &lines_op_table,
    .space_text = lines_write_text,
};
