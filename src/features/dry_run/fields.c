#include "features/dry_run/model.h"
#include "features/dry_run/section.h"
#include "report/render/tables.h"

static const struct field guess_fields[] = {
    FIELD(report_guess, file, "The source file.", .required = true),
    FIELD(report_guess, line, "The line in it."),
    FIELD(report_guess, what, "What was read.", .required = true),
    FIELD(report_guess, decides_size, "Whether the size of a tensor follows from it."),
};
static const struct field_table guess_table =
    FIELD_TABLE(report_guess, "guess",
                "A place where a dry run read a value that was never computed.", guess_fields);

static const char *const verdicts[DRY_RUN_VERDICTS] = {"cannot_tell", "fits", "does_not_fit"};

static bool is_decided(const void *run) {
  return ((const struct report_dry_run *)run)->verdict != DRY_RUN_CANNOT_TELL;
}

static const struct field fields[] = {
    FIELD(report_dry_run, gpu, "As `--list` names it, or a size.", .required = true),
    FIELD(report_dry_run, product, "Its full name.", .required = true),
    FIELD(report_dry_run, ranks, "The size of the job's largest NCCL communicator, or 1."),
    FIELD(report_dry_run, capacity_bytes, "What one GPU has.", .required = true),
    FIELD(report_dry_run, needed_bytes,
          "What the fullest GPU must have, with `outside_bytes`. An idle cache counts as long as "
          "there is room for it. Null if the job put nothing on a GPU."),
    FIELD(report_dry_run, outside_bytes, "The allowance for the context and for libraries."),
    FIELD_AS("context_bytes", report_dry_run, allowance_bytes[ALLOWANCE_CONTEXT],
             "Its part for the context and the kernels' code."),
    FIELD_AS("nccl_bytes", report_dry_run, allowance_bytes[ALLOWANCE_NCCL],
             "Its part for NCCL's buffers."),
    FIELD_AS("cudnn_bytes", report_dry_run, allowance_bytes[ALLOWANCE_CUDNN],
             "Its part for cuDNN's workspaces."),
    FIELD(report_dry_run, doubt_bytes, "By how much the allowance may be off, either way."),
    FIELD(report_dry_run, fits, "Null if the dry run cannot tell.", .is_present = is_decided),
    FIELD_WORD(report_dry_run, verdict, verdicts, "The same as a word."),
    FIELD(report_dry_run, is_lower_bound, "Whether the job may not have reached its peak."),
    FIELD(report_dry_run, where, "When and on which GPU it needed the most, as a phrase."),
    FIELD(report_dry_run, steps, "How many the job made."),
    FIELD(report_dry_run, has_trained,
          "Whether those were an optimizer's steps, and not calls of a model."),
    FIELD(report_dry_run, was_ended, "Whether memspy ended the job after those steps."),
    FIELD_LIST("doubts", report_dry_run, doubts, doubt_count, report_sentence_table,
               "What keeps the verdict from being `fits`, other than a lack of memory."),
    FIELD_TEXTS("unknown_calls", report_dry_run, unknown_calls, unknown_call_count,
                "The calls that the emulated GPU refused, since it does not know them."),
    FIELD_TEXTS("not_modelled", report_dry_run, not_modelled, not_modelled_count,
                "What the job used that takes memory beyond `needed_bytes`."),
    FIELD_LIST("guesses", report_dry_run, guesses, guess_count, guess_table,
               "Those that decide a size come first."),
};
const struct field_table dry_run_table =
    FIELD_TABLE(report_dry_run, "dry_run", "The verdict of `memspy dry-run`.", fields);

static const struct field report_fields[] = {
    FIELD_OBJECT("dry_run", report, dry_run, dry_run_table,
                 "Null unless the GPU was emulated. Then all figures are predicted."),
};
const struct field_table dry_run_report_table = FIELD_TABLE(report, NULL, NULL, report_fields);
