/* The MEMSPY_ variables. options.c declares each once, for parsing and for --help. */
#pragma once

#include <limits.h>

#include "base/base.h"

enum { OPTIONS_MAX_CLASS_LIMITS = 63 };
/* Shares of the run's time, in parts per million. */
enum { OPTIONS_WHOLE_PPM = 1000000, OPTIONS_DEFAULT_BUDGET_PPM = 10000 };

/* The names that MEMSPY_DISABLE takes, as bit numbers. */
enum feature {
  FEATURE_CUDA,
  FEATURE_KERNELS,
  FEATURE_NVTX,
  FEATURE_TORCH,
  FEATURE_LAYERS,
  FEATURE_OPENMP,
  FEATURE_MMAP,
  FEATURE_RESIDENT,
  FEATURE_PYTHON,
  FEATURE_ARROW,
  FEATURE_ROLES,
  FEATURE_KEEPERS,
  FEATURE_ONNXRUNTIME,
  FEATURE_GGML,
  FEATURE_ROUTES,
  FEATURE_JAX,
  FEATURE_COUNT
};
extern const char *const options_feature_names[FEATURE_COUNT];

struct options {
  char report[PATH_MAX];               /* empty for stderr */
  bool report_off, report_as_fallback; /* fallback: to stderr, if the capture file failed */
  char capture[PATH_MAX];              /* empty for none */
  int64_t top_rows;
  int64_t class_limits[OPTIONS_MAX_CLASS_LIMITS]; /* ascending */
  uint32_t class_limit_count;
  int64_t peak_slack_bytes;
  bool peak_slack_adapts;  /* it is then only the most */
  int64_t stack_min_bytes; /* INT64_MAX for off */
  uint32_t budget_ppm;     /* OPTIONS_WHOLE_PPM for no limit */
  uint32_t disabled;
  bool any_torch;
};

struct option_entry {
  const char *name;
  const char *initial; /* the default, as a user would type it */
  const char *expected;
  const char *help;
  /* Leaves `options` alone and returns false for a bad value. NULL if read elsewhere. */
  bool (*parse)(struct options *options, const char *value);
};
extern const struct option_entry options_table[];
extern const size_t options_table_count;

/* Fills `options` from `environment`, which may be NULL. `warn`, if set, is called for each bad
 * variable. */
void options_read(struct options *options, char *const *environment,
                  void (*warn)(const char *id, const char *format, ...));

/* getenv for any environment. */
const char *options_find(char *const *environment, const char *name);

/* Whether anything will show what is recorded: a capture, or the report at exit. */
static inline bool options_have_reader(const struct options *options) {
  return *options->capture || !options->report_off;
}
