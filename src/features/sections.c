/* The features' parts of the report. Each is read, and written, after those before it. So lines
 * follow both kinds of stack, tensors follow cuda, whose devices they split, and a space's holes
 * follow its failure and its tensors. */
#include "report/model/section.h"

extern const struct report_section job_section, python_section, stacks_section, lines_section,
    cuda_section, tensors_section, tensor_holes_section, holes_section, resident_section,
    owners_section, peak_rss_section, weights_section, teardown_section, timeline_section,
    growth_section, garbage_section, leaks_section, roles_section, fit_section;

// clang-format off
const struct report_section *const sections[] = {
    &job_section,
    &python_section,
    &stacks_section,
    &owners_section,
    &lines_section,
    &teardown_section,
    &cuda_section,
    &failure_section,
    &tensors_section,
    &holes_section,
    &tensor_holes_section,
    &resident_section,
    &peak_rss_section,
    &weights_section,
    &roles_section,
    &timeline_section,
    &growth_section,
    &garbage_section,
    &leaks_section,
    &fit_section,
    NULL,
};
// clang-format on
