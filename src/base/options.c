#include "base/options.h"

#include <string.h>

#include "base/number.h"

#define PREFIX "MEMSPY_"
#define BLANKS " \t\r\n"
#define SEPARATORS ",;" BLANKS

const char *const options_feature_names[FEATURE_COUNT] = {
    "cuda",   "kernels", "nvtx",  "torch",   "layers",      "openmp", "mmap",   "resident",
    "python", "arrow",   "roles", "keepers", "onnxruntime", "ggml",   "routes", "jax"};

/* `word` is in lower case. strncasecmp would follow the program's locale. */
static bool is_word(const char *text, size_t length, const char *word) {
  if (length != strlen(word)) return false;
  for (size_t i = 0; i < length; i++)
    if ((text[i] | 0x20) != word[i]) return false;
  return true;
}

static bool is(const char *text, const char *word) { return is_word(text, strlen(text), word); }

/* Why the variable that is being read held no size, if that was its fault. */
static const char *size_fault;

static bool read_size(const char *value, int64_t *bytes) {
  return !(size_fault = number_size_fault(value, bytes));
}

static bool parse_report(struct options *options, const char *value) {
  options->report_as_fallback = is(value, "fallback");
  options->report_off = is(value, "off") || options->report_as_fallback;
  if (options->report_off || is(value, "stderr")) value = "";
  memcpy(options->report, value, strlen(value) + 1);
  return true;
}

static bool parse_capture(struct options *options, const char *value) {
  if (is(value, "none") || is(value, "off")) value = "";
  memcpy(options->capture, value, strlen(value) + 1);
  return true;
}

static bool parse_top(struct options *options, const char *value) {
  int64_t rows;
  if (value[strspn(value, "0123456789")] || number_size_fault(value, &rows) || rows < 1)
    return false;
  options->top_rows = rows;
  return true;
}

static bool parse_classes(struct options *options, const char *value) {
  int64_t limits[OPTIONS_MAX_CLASS_LIMITS], limit = 0;
  uint32_t count = 0;
  while (*(value += strspn(value, SEPARATORS))) {
    bool is_thousands = count && value[-1] == ',' && value[0] == '0' && value[1] != '.';
    size_fault = is_thousands ? number_comma_fault : number_scan_size(&value, &limit);
    if (size_fault || !strchr(SEPARATORS, *value) || limit < 1 || limit > 1024 * GIB) return false;
    uint32_t at = 0;
    while (at < count && limits[at] < limit) at++;
    if (at < count && limits[at] == limit) continue;
    if (count == COUNT_OF(limits)) return false;
    memmove(limits + at + 1, limits + at, (count++ - at) * sizeof limit);
    limits[at] = limit;
  }
  if (count == 0) return false;
  memcpy(options->class_limits, limits, count * sizeof limit);
  options->class_limit_count = count;
  return true;
}

static bool parse_slack(struct options *options, const char *value) {
  int64_t bytes = 64 * KIB;
  bool adapts = is(value, "auto");
  if (!adapts && (!read_size(value, &bytes) || bytes > GIB)) return false;
  options->peak_slack_bytes = bytes;
  options->peak_slack_adapts = adapts;
  return true;
}

static bool parse_stacks(struct options *options, const char *value) {
  int64_t bytes = INT64_MAX;
  if (!is(value, "off") && !read_size(value, &bytes)) return false;
  options->stack_min_bytes = bytes;
  return true;
}

/* A bare number could be a percentage or a fraction, so only 0 is taken. */
static bool parse_budget(struct options *options, const char *value) {
  if (is(value, "unlimited")) value = "100%";
  int64_t ppm = 0, unit = OPTIONS_WHOLE_PPM / 100;
  bool has_point = false, has_digit = false;
  for (; ppm <= OPTIONS_WHOLE_PPM; value++) {
    if (*value == '.' && !has_point) {
      has_point = true;
    } else if (*value >= '0' && *value <= '9') {
      ppm = has_point ? ppm + (*value - '0') * (unit /= 10) : ppm * 10 + (*value - '0') * unit;
      has_digit = true;
    } else {
      break;
    }
  }
  value += strspn(value, BLANKS);
  if (!has_digit || ppm > OPTIONS_WHOLE_PPM || (strcmp(value, "%") != 0 && (*value || ppm)))
    return false;
  options->budget_ppm = (uint32_t)ppm;
  return true;
}
_Static_assert(OPTIONS_DEFAULT_BUDGET_PPM == OPTIONS_WHOLE_PPM / 100, "the table says 1%");

static bool parse_disable(struct options *options, const char *value) {
  uint32_t disabled = 0;
  for (size_t length; *(value += strspn(value, SEPARATORS)); value += length) {
    length = strcspn(value, SEPARATORS);
    if (is_word(value, length, "none")) continue;
    int feature = 0;
    while (feature < FEATURE_COUNT && !is_word(value, length, options_feature_names[feature]))
      feature++;
    if (feature == FEATURE_COUNT) return false;
    disabled |= 1U << feature;
  }
  options->disabled = disabled;
  return true;
}

static bool parse_torch_versions(struct options *options, const char *value) {
  if (!is(value, "any") && !is(value, "checked")) return false;
  options->any_torch = is(value, "any");
  return true;
}

const struct option_entry options_table[] = {
    {PREFIX "REPORT", "stderr", "a path, off or fallback",
     "where the exit report goes; JSON if it ends in .json; %p pid, %h host, %r rank",
     parse_report},
    {PREFIX "CAPTURE", "none", "a folder", "each process keeps its counters in a file there",
     parse_capture},
    {PREFIX "TOP", "10", "a whole number above 0", "rows per table in the text report", parse_top},
    {PREFIX "SIZE_CLASSES", "64,128,256,512,1K,4K,16K,64K,256K,1M,4M,16M,64M,256M,1G",
     "a list of up to 63 sizes", "upper bounds of the size classes", parse_classes},
    {PREFIX "PEAK_SLACK", "auto", "auto or a size up to 1G",
     "bytes that a thread may hold back from the shared peaks", parse_slack},
    {PREFIX "STACKS", "64K", "a size or off", "the smallest block that gets a call stack",
     parse_stacks},
    {PREFIX "BUDGET", "1%", "a percentage such as 5%, or unlimited",
     "the share of the run's time that memspy may spend on optional work", parse_budget},
    {PREFIX "DISABLE", "none",
     "a list out of cuda,kernels,nvtx,torch,layers,openmp,mmap,resident,python,arrow,roles,keepers,"
     "onnxruntime,ggml,routes,jax",
     "features to switch off", parse_disable},
    {PREFIX "TORCH_VERSIONS", "checked", "checked or any",
     "any attaches to PyTorch versions that memspy was not checked against", parse_torch_versions},
    {PREFIX "DRY_RUN", "none", "set by memspy", "describes the GPU that a dry run emulates", NULL},
    {PREFIX "ORIGIN", "none", "set by memspy", "tells descendants which process came first", NULL},
};
const size_t options_table_count = COUNT_OF(options_table);

static const char *value_of(const char *assignment, const char *name) {
  size_t length = strlen(name);
  return strncmp(assignment, name, length) == 0 && assignment[length] == '='
             ? assignment + length + 1
             : NULL;
}

const char *options_find(char *const *environment, const char *name) {
  const char *value = NULL;
  for (; environment && *environment && !value; environment++) value = value_of(*environment, name);
  return value;
}

/* Env files leave blanks, carriage returns and quotes around a value. An empty one is unset. */
static bool apply(struct options *options, const struct option_entry *entry, const char *value) {
  static char trimmed[PATH_MAX]; /* off the stack, which may be small; read once, at start-up */
  size_fault = NULL;
  value += strspn(value, BLANKS);
  size_t length = strlen(value);
  while (length && strchr(BLANKS, value[length - 1])) length--;
  if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value) value++, length -= 2;
  if (length >= sizeof trimmed) return false;
  memcpy(trimmed, value, length);
  trimmed[length] = 0;
  return !length || !entry->parse || entry->parse(options, trimmed);
}

void options_read(struct options *options, char *const *environment,
                  void (*warn)(const char *id, const char *format, ...)) {
  const struct option_entry *end = options_table + options_table_count, *entry;
  for (entry = options_table; entry < end; entry++) apply(options, entry, entry->initial);
  for (; environment && *environment; environment++) {
    const char *assignment = *environment, *value = NULL;
    if (strncmp(assignment, PREFIX, strlen(PREFIX)) != 0) continue;
    for (entry = options_table; entry < end && !(value = value_of(assignment, entry->name));)
      entry++;
    if ((value && apply(options, entry, value)) || !warn) continue;
    if (!value) {
      warn("bad_variable", "%.*s is not a variable that memspy knows; it was ignored.",
           (int)LESSER(strcspn(assignment, "="), 80), assignment);
    } else {
      warn("bad_variable", "%s=%.80s is not %s%s%s. The default, %s, applies.", entry->name, value,
           entry->expected, size_fault ? ": " : "", size_fault ? size_fault : "", entry->initial);
    }
  }
}
