#include "features/resident/section.h"

const struct report_section untouched_section = {
    .read = untouched_read,
    .analyse = untouched_analyse,
    .op_fields = &untouched_op_table,
    .space_fields = &untouched_space_table,
};

const struct report_section resident_section = {
    .read = resident_read,
    .analyse = resident_analyse,
    .space_fields = &holes_space_table,
    .process_fields = &resident_process_table,
    .space_summary = resident_sum_up_space,
    .space_text = resident_write_space,
    .process_text = resident_write_process,
};
