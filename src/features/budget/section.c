#include "features/budget/section.h"

#include "features/budget/model.h"

#define CHORE_NAME(constant, name, missing) name,
const char *const budget_chore_names[CHORE_COUNT] = {EACH_CHORE(CHORE_NAME)};

static const struct field chore_fields[] = {
    FIELD_WORD(report_chore, work, budget_chore_names, "Its kind."),
    FIELD(report_chore, spent_ns, "The CPU time that it took. For `operators` it is an estimate.",
          .required = true),
    FIELD(report_chore, left_out, "Whether some of it was left out."),
};
static const struct field_table chore_table = FIELD_TABLE(report_chore, NULL, NULL, chore_fields);

static const struct field budget_fields[] = {
    FIELD(report_budget, share, "`MEMSPY_BUDGET`, from 0 to 1, which is no limit.",
          .required = true),
    FIELD(report_budget, spent_ns, "The CPU time of all optional work.", .required = true),
    FIELD_LIST("chores", report_budget, chores, chore_count, chore_table,
               "The same by kind, costliest first."),
    FIELD(report_budget, passes, "Outermost calls of PyTorch's modules.", .required = true),
    FIELD(report_budget, unnamed_passes,
          "Those in which operators were not timed, and their small blocks went to the layer.",
          .required = true),
};
static const struct field_table budget_table = FIELD_TABLE(
    report_budget, "budget", "What memspy spent on optional work, and left out.", budget_fields);

static const struct field fields[] = {
    FIELD_OBJECT("budget", report_process, budget, budget_table, "Null in older captures."),
};
static const struct field_table table = FIELD_TABLE(report_process, NULL, NULL, fields);

const struct report_section budget_section = {.read = budget_read,
                                              .analyse = budget_analyse,
                                              .process_fields = &table,
                                              .process_text = budget_write_text};
