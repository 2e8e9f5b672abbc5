/* The features' parts of the report. All are read, and then each is analysed, and written, after
 * those before it. So lines follow stacks and untouched bytes, and roles follow lines, which name
 * the stacks that tell an engine's buffers. */
#include "report/model/section.h"

extern const struct report_section budget_section;
extern const struct report_section job_section, stacks_section, lines_section, cuda_section,
    resident_section, untouched_section, peak_rss_section, weights_section, teardown_section,
    keepers_section, garbage_section, growth_section, roles_section, lifetimes_section,
    screen_section, fit_section, dry_run_section;

// clang-format off
const struct report_section *const feature_sections[] = {
    &job_section,
    &budget_section,
    &stacks_section,
    &untouched_section,
    &lines_section,
    &teardown_section,
    &cuda_section,
    &failure_section,
    &peak_rss_section,
    &resident_section,
    &weights_section,
    &roles_section,
    &lifetimes_section,
    &screen_section,
    &keepers_section,
    &garbage_section,
    &growth_section,
    &fit_section,
    &dry_run_section,
};
// clang-format on
// NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers
const size_t feature_section_count = COUNT_OF(feature_sections);
