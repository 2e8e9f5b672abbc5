/* The keys of devices and kernels. */
#include "features/cuda/model.h"
#include "features/cuda/section.h"

static const struct field reading_fields[] = {
    FIELD(report_reading, at_ns, "When it was taken.", .required = true),
    FIELD(report_reading, used_bytes, "What all processes used of the device.", .required = true),
    FIELD(report_reading, total_bytes, "The size of the device."),
    FIELD(report_reading, tracked_bytes, "What the space held then.", .required = true),
    FIELD(report_reading, unattributed_bytes,
          "Used, but not tracked. Null if more is tracked than used."),
};
static const struct field_table reading_table =
    FIELD_TABLE(report_reading, "reading",
                "The driver's figures for a whole device, at one moment.", reading_fields);

static const struct field library_fields[] = {
    FIELD_AS("library", report_device_library, name, "Its file name.", .required = true),
    FIELD(report_device_library, at_peak_bytes, "What it held when the space peaked.",
          .required = true),
    FIELD(report_device_library, peak_bytes, "Its own highest level.", .required = true),
    FIELD(report_device_library, live_bytes,
          "What it held at the last reading, which is after any teardown.", .required = true),
};
static const struct field_table library_table =
    FIELD_TABLE(report_device_library, NULL, NULL, library_fields);

static const struct field device_fields[] = {
    FIELD(report_device, ordinal, "The driver's number for it.", .required = true),
    FIELD(report_device, mapped_bytes, "Device addresses with live memory behind them.",
          .required = true),
    FIELD(report_device, survived_refusals,
          "Those of the space's `failures` that a retry made good. A cache's are `recoveries`."),
    FIELD_OBJECT("latest", report_device, readings[READING_LATEST], reading_table,
                 "The last reading."),
    FIELD_OBJECT("fullest", report_device, readings[READING_FULLEST], reading_table,
                 "The reading with the most in use."),
    FIELD_OBJECT("at_failure", report_device, readings[READING_AT_FAILURE], reading_table,
                 "The reading at the last failure."),
    FIELD_LIST("libraries", report_device, libraries, library_count, library_table,
               "Who asked, whatever the tag. Largest `at_peak_bytes` first."),
};
static const struct field_table device_table =
    FIELD_TABLE(report_device, "device", "The GPU behind a space `cuda:N`.", device_fields);

static const struct field space_fields[] = {
    FIELD_OBJECT("device", report_space, device, device_table, "Null except in `cuda:N`."),
};
const struct field_table cuda_space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);

static const struct field kernel_fields[] = {
    FIELD(report_kernel, name, "As the driver or the program gave it.", .required = true),
    FIELD(report_kernel, label, "The name, shortened if it is a mangled one."),
    FIELD(report_kernel, launches, "Its launches outside graphs.", .label = "launches",
          .required = true),
    FIELD(report_kernel, captured_launches, "Its launches that were captured into graphs.",
          .zero_if_missing = true),
    FIELD(report_kernel, records, "Calls of `memspy_kernel_record` for it.",
          .zero_if_missing = true),
    FIELD(report_kernel, block_size, "Threads per block.", .label = "block"),
    FIELD(report_kernel, grid_size, "Blocks per launch.", .label = "grid"),
    FIELD(report_kernel, theoretical_occupancy, "Calculated from the shape of its launches.",
          .label = "theoretical occupancy"),
    FIELD(report_kernel, achieved_occupancy, "As the program recorded it.", .label = "achieved"),
    FIELD(report_kernel, efficiency, "As the program recorded it.", .label = "efficiency"),
    FIELD(report_kernel, bandwidth_use, "As the program recorded it.", .label = "bandwidth use"),
    FIELD(report_kernel, flops_per_byte, "As the program recorded it. It may exceed 1.",
          .label = "FLOP/byte"),
};

static const char *finish_kernel(struct arena *arena, void *owner) {
  (void)arena;
  struct report_kernel *kernel = owner;
  if (!kernel->label) kernel->label = kernel->name;
  return NULL;
}

static const struct field_table kernel_table =
    FIELD_TABLE(report_kernel, "kernel", "The GPU kernels of one name. Sizes and ratios are means.",
                kernel_fields, .finish = finish_kernel);

static const struct field apart_fields[] = {
    FIELD(report_apart, blocks, "All that were ever seen.", .required = true),
    FIELD_AS("total_bytes", report_apart, bytes, "Their bytes. Null if a size is unknown."),
};
static const struct field_table apart_table = FIELD_TABLE(
    report_apart, "uncounted memory", "CUDA memory of one kind that is in no space.", apart_fields);

static const struct field gpu_fields[] = {
    FIELD(report_gpu, graph_launches, "Launches of graphs. Their kernels are not counted again.",
          .required = true),
    FIELD_PART("imported", report_gpu, apart[APART_IMPORTED], apart_table,
               "From another process or API.", .required = true),
    FIELD_PART("registered", report_gpu, apart[APART_REGISTERED], apart_table,
               "Host memory registered with the driver.", .required = true),
    FIELD_PART("graph", report_gpu, apart[APART_GRAPH], apart_table, "Allocations inside graphs.",
               .required = true),
};
static const struct field_table gpu_table =
    FIELD_TABLE(report_gpu, "cuda", "What was seen of CUDA, and is in no space.", gpu_fields);

static const struct field process_fields[] = {
    FIELD_LIST("kernels", report_process, kernels, kernel_count, kernel_table,
               "Most launches first."),
    FIELD_OBJECT("cuda", report_process, gpu, gpu_table, "Null if there is nothing to show."),
};
const struct field_table cuda_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);
