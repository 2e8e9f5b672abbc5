/* Labels the kernels, and advises on their figures. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/cuda/model.h"
#include "features/cuda/section.h"
#include "report/model/engine.h"

/* One sentence names this many kernels, each within so many columns. */
enum { MAX_ADVISED = 3, NAME_COLUMNS = 60 };
/* Rules of thumb for what a well-shaped kernel reaches. They are not measured. */
#define ENOUGH_OCCUPANCY 0.5
#define ENOUGH_EFFICIENCY 0.7
#define ENOUGH_BANDWIDTH 0.6

static int by_launches(const void *a, const void *b) {
  const struct report_kernel *first = a, *second = b;
  int order = COMPARE(second->launches + second->captured_launches,
                      first->launches + first->captured_launches);
  return order ? order : COMPARE(second->records, first->records);
}

/* Matrix kernels fill the registers and shared memory with tiles, and collectives use few blocks
 * on purpose. These are parts of their names, and of the names of tuned libraries. */
static bool is_tuned(const struct report_process *process, const char *name) {
  static const char *const parts[] = {
      "gemm",  "gemv",      "matmul", "mma",   "cutlass", "cublas", "nvjet",
      "cudnn", "conv",      "fprop",  "dgrad", "wgrad",   "flash",  "fmha",
      "attn",  "attention", "marlin", "nccl",  "triton",  "fusion", "_ZN3cub"};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (strcasestr(name, parts[i])) return true;
  ENGINES_EACH(engine)
    if (engine->has_tuned && engine->has_tuned(process, name)) return true;
  return false;
}

static double achieved(const struct report_kernel *kernel) { return kernel->achieved_occupancy; }
static double efficiency(const struct report_kernel *kernel) { return kernel->efficiency; }
static double bandwidth(const struct report_kernel *kernel) { return kernel->bandwidth_use; }

/* Theoretical occupancy is judged only for a kernel whose achieved occupancy is unknown. */
static double theoretical(const struct report_kernel *kernel) {
  return kernel->achieved_occupancy < 0 ? kernel->theoretical_occupancy : REPORT_UNMEASURED;
}

static const struct rule {
  const char *id, *figure_name;
  double (*figure)(const struct report_kernel *kernel);
  double enough;
  const char *remedy;
} rules[] = {
    {"low_occupancy", "Achieved occupancy", achieved, ENOUGH_OCCUPANCY,
     "Try more blocks, another block size, or fewer registers or less shared memory."},
    {"low_occupancy", "Theoretical occupancy", theoretical, ENOUGH_OCCUPANCY,
     "Block size, registers or shared memory limit it, which matters if a kernel waits on memory."},
    {"low_efficiency", "Efficiency", efficiency, ENOUGH_EFFICIENCY,
     "Look for divergent branches and uneven work between threads."},
    {"low_bandwidth", "Bandwidth use", bandwidth, ENOUGH_BANDWIDTH,
     "Unless arithmetic is the limit, coalesce accesses or fuse kernels."},
};

static void advise(struct arena *arena, struct report_process *process, const struct rule *rule) {
  struct buffer subjects = {.arena = arena};
  int64_t count = 0;
  for (size_t i = 0; i < process->kernel_count; i++) {
    if (rule->figure == theoretical && is_tuned(process, process->kernels[i].name)) continue;
    double figure = rule->figure(&process->kernels[i]);
    /* The mean of figures that all lie at the threshold can round to just below it. */
    if (figure < 0 || figure >= rule->enough - 1e-9 || ++count > MAX_ADVISED) continue;
    buffer_printf(&subjects, "%s%s (%s)", count > 1 ? ", " : "",
                  labels_fit(arena, process->kernels[i].label, NAME_COLUMNS),
                  number_percent(figure).text);
  }
  if (count > MAX_ADVISED)
    buffer_printf(&subjects, " and %s more", number_count(count - MAX_ADVISED).text);
  if (count)
    report_advise(arena, process, rule->id, "%s is below %s in %s. %s", rule->figure_name,
                  number_percent(rule->enough).text, subjects.text, rule->remedy);
}

void cuda_analyse(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  labels_give(arena, process->kernels, process->kernel_count);
  arena_sort(arena, process->kernels, process->kernel_count, sizeof *process->kernels, by_launches);
  for (size_t i = 0; i < COUNT_OF(rules); i++) advise(arena, process, &rules[i]);
}
