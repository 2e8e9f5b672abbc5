#include "features/lifetimes/model.h"
#include "features/lifetimes/section.h"
#include "features/roles/model.h"

static const struct field blocks_fields[] = {
    FIELD(report_blocks, bytes, "The size of one.", .required = true, .label = "each"),
    FIELD(report_blocks, count, "How many there were.", .required = true, .label = "count"),
    FIELD_COUNTS("shape", report_blocks, shape.sizes, shape.rank,
                 "Of the tensor or the array that fills one. Null if none was seen.",
                 .nullable = true),
    FIELD(report_blocks, dtype, "Its elements' type, such as `float32`."),
    FIELD(report_blocks, name,
          "That of the parameter or the variable, or else of the layer, the node or the tag that "
          "made it. A `*` stands for the part in which several differ."),
    FIELD(report_blocks, role, "What they were for, where the space has roles."),
    FIELD_PATH(report_blocks, path),
    FIELD(report_blocks, file, "Of the user's own line that made them."),
    FIELD(report_blocks, line, "That line's number."),
    FIELD(report_blocks, freed_in,
          "The phase in which they were freed. Null if they never were, or without phases."),
    FIELD(report_blocks, kept_by, "What kept them alive, where that is known."),
};
static const struct field_table blocks_table = FIELD_TABLE(
    report_blocks, "blocks",
    "Equal blocks from one line and op, or from the same op of repeated layers.", blocks_fields);

static const struct field shape_fields[] = {
    FIELD_COUNTS("sizes", report_shape, sizes, rank, "A shape."),
};
static const struct field_table shape_table =
    FIELD_TABLE(report_shape, NULL, NULL, shape_fields, .is_bare = true);

static const struct field step_fields[] = {
    FIELD(report_step_peaks, usual_bytes,
          "The median of the steps' peaks. Beyond 64 steps it is that of a sample.",
          .required = true),
    FIELD(report_step_peaks, highest_bytes, "The highest of them.", .required = true),
    FIELD(report_step_peaks, highest_step, "Its step, from 1. It may not have ended.",
          .required = true),
    FIELD_LIST("usual_input", report_step_peaks, usual_input, usual_input_count, shape_table,
               "The shapes of the model's first three tensor arguments in the median step. Null if "
               "none was seen.",
               .nullable = true),
    FIELD_LIST("highest_input", report_step_peaks, highest_input, highest_input_count, shape_table,
               "The same in the highest step.", .nullable = true),
};
static const struct field_table step_table = FIELD_TABLE(
    report_step_peaks, "step peaks",
    "A space's highest level in each step, without start-up and evaluation.", step_fields);

static const struct field lifetime_fields[] = {
    FIELD(report_lifetime, bytes, "Its size.", .required = true),
    FIELD(report_lifetime, from, "Its first moment, or 0 if it is older.", .required = true),
    FIELD(report_lifetime, to, "Its last moment within the step.", .required = true),
    FIELD_WORD(report_lifetime, role, report_role_names, "What it was for."),
    FIELD(report_lifetime, label, "Its shape and name, for people."),
};
static const struct field_table lifetime_table =
    FIELD_TABLE(report_lifetime, NULL, NULL, lifetime_fields);

static const struct field stretch_fields[] = {
    FIELD_WORD(report_stretch, phase, report_phase_names, "Which one."),
    FIELD(report_stretch, from, "The moment of its first large block.", .required = true),
};
static const struct field_table stretch_table =
    FIELD_TABLE(report_stretch, NULL, NULL, stretch_fields);

static const struct field round_fields[] = {
    FIELD(report_lifetimes, step, "The step, from 1.", .required = true),
    FIELD(report_lifetimes, length, "How many moments it has.", .required = true),
    FIELD(report_lifetimes, peak_at, "The moment of the space's peak, if that is among them."),
    FIELD_LIST(
        "blocks", report_lifetimes, blocks, block_count, lifetime_table,
        "The 500 largest, oldest first. Before them come the weights, gradients and optimizer "
        "state that last all through, as one block for each role."),
    FIELD_LIST("phases", report_lifetimes, phases, phase_count, stretch_table, "In order."),
};
static const struct field_table round_table =
    FIELD_TABLE(report_lifetimes, "lifetimes",
                "The large blocks of a model's highest step, or of a part of a long one. A moment "
                "is the birth of such a block, or a new peak.",
                round_fields);

static const struct field space_fields[] = {
    FIELD_LIST("largest_blocks", report_space, largest_blocks, largest_block_count, blocks_table,
               "The blocks of 64 KiB or more that were alive at the peak, most bytes in all first; "
               "at most 100. Null if none were followed.",
               .nullable = true),
    FIELD_OBJECT("step_peaks", report_space, step_peaks, step_table, "Null without steps."),
    FIELD_OBJECT("lifetimes", report_space, lifetimes, round_table, "Null without a model."),
};
const struct field_table lifetimes_space_table =
    FIELD_TABLE(report_space, NULL, NULL, space_fields);
