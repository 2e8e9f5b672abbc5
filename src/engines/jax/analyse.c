/* JAX's advice: on functions that are compiled again and again, and on arguments to donate. */
#include "features/growth/analyse.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "engines/jax/model.h"
#include "engines/jax/watch/format.h"
#include "report/model/section.h"

enum {
  /* A few shapes, such as a last batch or some buckets, are no fault unless their memory leaks. */
  MANY_COMPILATIONS = 8,
  COMPANION = 4, /* a leak's rest, if this much smaller than the compiler's part, goes with it */
  SLIGHT_SHARE = 50, /* of the peak */
};

struct compiled {
  const char *function;
  int64_t compilations, calls, bytes;
};

/* The function whose compilation `path` lies under, or NULL. */
static const char *compiled_in(struct report_path path) {
  for (size_t at = 1; at < path.depth; at++)
    if (report_kind_at(path, at) == TAG_COMPILER) return path.names[at - 1];
  return NULL;
}

static bool is_named(const char *name, const char *wanted) {
  return name && strcmp(name, wanted) == 0;
}

/* A function may be called under several routes or tags. */
static struct compiled count_for(const struct report_process *process, const char *function) {
  struct compiled sum = {function};
  for (const struct report_timing *at = process->timings;
       at < process->timings + process->timing_count; at++) {
    const char *last = at->path.depth ? at->path.names[at->path.depth - 1] : NULL;
    if (is_named(compiled_in(at->path), function) && is_named(last, JAX_COMPILE_TAG)) {
      sum.compilations = saturated_sum(sum.compilations, at->calls);
    } else if (is_named(last, function) && !compiled_in(at->path)) {
      sum.calls = saturated_sum(sum.calls, at->calls);
    }
  }
  const struct report_space *heap = report_heap(process);
  for (size_t i = 0; heap && i < heap->op_count; i++)
    if (!heap->ops[i].startup && is_named(compiled_in(heap->ops[i].path), function))
      sum.bytes = saturated_sum(sum.bytes, heap->ops[i].at_peak_bytes);
  return sum;
}

/* Of those that were compiled more than once, the one whose compilations held most at the peak. */
static struct compiled find_worst(const struct report_process *process, size_t *count) {
  struct compiled worst = {0};
  for (const struct report_timing *at = process->timings;
       at < process->timings + process->timing_count; at++) {
    const char *function = compiled_in(at->path);
    if (!function || !is_named(at->path.names[at->path.depth - 1], JAX_COMPILE_TAG) ||
        at->calls < 2)
      continue;
    struct compiled each = count_for(process, function);
    *count += at->calls >= MANY_COMPILATIONS;
    bool is_many = each.compilations >= MANY_COMPILATIONS,
         was_many = worst.compilations >= MANY_COMPILATIONS;
    if (!worst.function || is_many > was_many || (is_many == was_many && each.bytes > worst.bytes))
      worst = each;
  }
  return worst;
}

static bool is_compilers(const struct leak_share *share) {
  return growth_innermost_tag(share->part, TAG_COMPILER);
}

/* Takes what the compiler keeps out of all leaks, as one. */
static struct report_leak gather_executables(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  struct report_leak kept = {.kind = "recompilation"};
  for (struct report_leak *leak = process->leaks; leak < process->leaks + process->leak_count;
       leak++) {
    int64_t whole = leak->grown_bytes;
    for (size_t i = leak->share_count; i--;)
      if (is_compilers(&leak->shares[i])) growth_move_share(analysis->arena, leak, i, &kept);
    growth_describe(analysis, leak);
    while (leak->share_count && leak->grown_bytes < (whole - leak->grown_bytes) / COMPANION)
      growth_move_share(analysis->arena, leak, 0, &kept);
  }
  growth_sort_leaks(analysis);
  growth_describe(analysis, &kept);
  return kept;
}

static const char *advise_on_compiling(const struct analysis *analysis, struct compiled worst,
                                       size_t count, const struct report_leak *leak) {
  struct buffer text = {.arena = analysis->arena};
  buffer_printf(&text, "`%s` was compiled %s times", worst.function,
                number_count(worst.compilations).text);
  if (worst.calls >= worst.compilations)
    buffer_printf(&text, " in %s calls", number_count(worst.calls).text);
  if (count > 1)
    buffer_printf(&text, ", and %zu other function%s often too", count - 1, count > 2 ? "s" : "");
  if (leak->share_count) {
    buffer_printf(&text, ". JAX keeps every executable: %s so far, mostly from %s.",
                  number_bytes(leak->grown_bytes).text, report_leak_label(analysis->arena, leak));
  } else {
    buffer_printf(&text, ". Its compilations held %s at the peak.", number_bytes(worst.bytes).text);
  }
  buffer_puts(&text,
              " Pad its inputs to a few shapes, keep its static arguments the same, and call "
              "jax.jit only once.");
  report_advise(analysis->arena, analysis->process, "recompilation", "%s", text.text);
  return text.text;
}

static void explain_leaks(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  size_t count = 0;
  struct compiled worst = find_worst(process, &count);
  if (!worst.function) return;
  struct report_leak kept = gather_executables(analysis);
  if (!kept.share_count &&
      (worst.compilations < MANY_COMPILATIONS || 2 * worst.compilations < worst.calls ||
       worst.bytes <= report_peak_bytes(process) / SLIGHT_SHARE))
    return;
  kept.said = advise_on_compiling(analysis, worst, count, &kept);
  if (!kept.share_count) return;
  /* The next engine may add one too. */
  struct report_leak *leaks =
      ARENA_NEW(analysis->arena, struct report_leak, process->leak_count + 2);
  memcpy(leaks, process->leaks, process->leak_count * sizeof *leaks);
  leaks[process->leak_count++] = kept;
  process->leaks = leaks;
  growth_sort_leaks(analysis);
}

/* A program may jit one function many times. */
static void advise_on_donating(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  const struct report_donation *largest = process->donations;
  for (size_t i = 0; i < process->donation_count; i++)
    if (process->donations[i].bytes > largest->bytes) largest = &process->donations[i];
  if (!largest || largest->bytes <= report_peak_bytes(process) / SLIGHT_SHARE) return;
  report_advise(analysis->arena, process, "donate",
                "`%s` returns a new copy of %s while the old one exists: %s twice. The program "
                "then drops the old one, so give jax.jit %s, unless you read it after the call.",
                largest->function, largest->arguments, number_bytes(largest->bytes).text,
                largest->option);
}

static const struct report_section section = {.read = jax_read, .analyse = advise_on_donating};

static const char *const allocators[] = {"tsl::port::Aligned*", "xla::CpuDeviceMemory::Allocate*",
                                         NULL};

const struct report_engine jax_engine = {
    .attached = "jax ",
    .section = &section,
    .allocators = allocators,
    .explain_leaks = explain_leaks,
};
