/* The keys of a device's split around PyTorch's cache. */
#include "engines/torch/model.h"
#include "engines/torch/section.h"

static const struct field outsider_fields[] = {
    FIELD(report_outsider, library, "Its file name.", .required = true),
    FIELD(report_outsider, bytes, "What it held.", .required = true),
};
static const struct field_table outsider_table =
    FIELD_TABLE(report_outsider, NULL, NULL, outsider_fields);

static const struct field split_fields[] = {
    FIELD(report_split, total_bytes, "What the device's space held: the sum of the next three.",
          .label = "in all", .required = true),
    FIELD(report_split, tensor_bytes, "Live tensors that have memory.", .label = "tensors",
          .required = true),
    FIELD(report_split, idle_bytes, "The rest of PyTorch's cache.",
          .label = "PyTorch's idle cache"),
    FIELD(report_split, outside_bytes, "What other libraries held.", .label = "outside PyTorch"),
    FIELD(report_split, unmapped_bytes,
          "Live tensors whose pool has unmapped their memory. They are not in `total_bytes`.",
          .label = "unmapped tensors, besides"),
    FIELD_LIST("libraries", report_split, libraries, library_count, outsider_table,
               "The parts of `outside_bytes`, largest first."),
};
static const struct field_table split_table =
    FIELD_TABLE(report_split, "split",
                "A device at one moment. `idle_bytes` and `outside_bytes` are null while PyTorch "
                "holds segments that another library obtained.",
                split_fields);

static const struct field tensors_fields[] = {
    FIELD(report_tensors, device, "The name of the space that is split.", .required = true),
    FIELD(report_tensors, expandable, "Whether the cache uses expandable segments."),
    FIELD(report_tensors, recoveries,
          "Tensors that were allocated after the driver had refused memory.", .required = true),
    FIELD_OBJECT("at_peak", report_tensors, splits[SPLIT_AT_PEAK], split_table,
                 "At the device's peak.", .label = "at its peak"),
    FIELD_OBJECT("now", report_tensors, splits[SPLIT_NOW], split_table,
                 "At the end, or when it was read.", .label = "last seen"),
    FIELD_OBJECT("at_failure", report_tensors, splits[SPLIT_AT_FAILURE], split_table,
                 "When a tensor last failed.", .label = "at the failure"),
    FIELD(report_tensors, driver_free_bytes,
          "What the driver had left at the refusal that led to the failure."),
    FIELD(report_tensors, unattributed_bytes, "What was used but not tracked at that refusal."),
};
static const struct field_table tensors_table = FIELD_TABLE(
    report_tensors, "tensors", "PyTorch's cache, set against its device.", tensors_fields);

static const struct field space_fields[] = {
    FIELD_OBJECT("tensors", report_space, tensors, tensors_table, "Null except in `torch:cuda:N`."),
};
const struct field_table torch_space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);
