/* PyTorch's part of the report, and what features ask of it. */
#include "engines/torch/section.h"

#include <string.h>

static const struct report_section section = {
    .read = torch_read,
    .analyse = torch_analyse,
    .space_fields = &torch_space_table,
    .space_summary = torch_sum_up_space,
    .space_text = torch_write_space,
};

static const char *const allocators[] = {
    "c10::alloc_cpu",         "c10::*Allocator::*",   "c10::StorageImpl::StorageImpl",
    "c10::make_storage_impl", "at::detail::*empty_*", NULL};

/* Inductor's workers, and the script with which it tries whether a probe in its cache loads. */
static const char *const helper_commands[] = {"/_inductor/compile_worker/", "/torchinductor_",
                                              "import torch  # noqa: F401", NULL};

/* "Optimizer.step#AdamW.step" */
static const char *shorten_tag(const char *name) {
  static const char start[] = "Optimizer.step#";
  return strncmp(name, start, strlen(start)) == 0 ? name + strlen(start) : name;
}

/* Under PyTorch, Triton's tuned kernels may have any name. */
static bool has_tuned(const struct report_process *process, const char *kernel) {
  return engine_ran(&torch_engine, process) || strstr(kernel, "_ZN2at");
}

/* Wherever its cache lies, Inductor names a file "c" and 51 digits of a hash, in base 32. */
static bool has_generated(const char *path) {
  enum { NAME_LENGTH = 52 };
  const char *name = basename(path);
  return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == NAME_LENGTH &&
         strcmp(name + NAME_LENGTH, ".py") == 0;
}

const struct report_engine torch_engine = {
    .attached = "torch ",
    .package = "torch",
    .section = &section,
    .allocators = allocators,
    .has_generated = has_generated,
    .shorten_tag = shorten_tag,
    .has_tuned = has_tuned,
    .helper_commands = helper_commands,
    .set_growth_aside = torch_set_flight_records_aside,
    .explain_leaks = torch_explain_leaks,
    .segments_remedy =
        "A batch from a DataLoader worker keeps its whole segment: keep a .clone() of what you "
        "need.",
};
