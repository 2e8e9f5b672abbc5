#include "features/lifetimes/section.h"

const struct report_section lifetimes_section = {
    .read = lifetimes_read_log,
    .analyse = lifetimes_analyse,
    .space_fields = &lifetimes_space_table,
    .space_summary = lifetimes_sum_up_space,
};
