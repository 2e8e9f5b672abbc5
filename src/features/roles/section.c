#include "features/roles/section.h"

const struct report_section roles_section = {
    .read = roles_read,
    .analyse = roles_analyse,
    .space_fields = &roles_space_table,
    .op_fields = &roles_op_table,
};
