/* The features that follow the recorder. They hear of an event in this order: an
 * interpreter's stack is taken before the native one, a device and RSS are read
 * before anything samples them, a large block is logged before roles look at it, and resident
 * memory is measured before the timeline notes it. */
#include "record/ledger/observer.h"

extern const struct observer job_observer, python_observer, cuda_observer, tensors_observer,
    stacks_observer, resident_observer, peak_rss_observer, teardown_observer, weights_observer,
    holes_observer, timeline_observer, growth_observer, keepers_observer, roles_observer,
    lifetimes_observer, measure_observer, dry_run_observer;

// clang-format off
const struct observer *const observers[] = {
    &python_observer,
    &cuda_observer,
    &tensors_observer,
    &lifetimes_observer,
    &roles_observer,
    &stacks_observer,
    &peak_rss_observer,
    &resident_observer,
    &teardown_observer,
    &weights_observer,
    &holes_observer,
    &timeline_observer,
    &growth_observer,
    &keepers_observer,
    &job_observer,
    &measure_observer,
    &dry_run_observer,
    NULL,
};
// clang-format on
