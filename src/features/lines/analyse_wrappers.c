/* The evidence is in the run: a wrapper allocates in one place, and its callers get different sizes
 * from it. Debug information adds whether it takes a size and hands the block back. Its name is no
 * evidence. */
#include "features/lines/analyse_wrappers.h"

#include <stdlib.h>
#include <string.h>

#include "features/lines/analyse_own.h"

enum { SHORT_LINES = 4 }; /* an allocation this near a function's start is what it is there for */
/* A tensor's header beside its data is no second place. */
static const double ONE_PLACE_SHARE = 0.95;
/* Callers whose blocks are nearer in size than this may have had no say in it. */
static const double SAME_SIZE_SHARE = 0.9;

/* The blocks of one site, as they pass through one of the user's frames. */
struct passage {
  const struct report_frame *frame, *caller;
  int64_t bytes, exact_bytes, exact_blocks;
};

struct line_wrappers {
  struct passage *items; /* one for each wrapper, by function */
  size_t count;
};

static int by_text(const char *a, const char *b) { return strcmp(a ? a : "", b ? b : ""); }

/* In a stripped file, each call is taken for a function of its own. */
static int by_function(const void *a, const void *b) {
  const struct report_frame *first = ((const struct passage *)a)->frame;
  const struct report_frame *second = ((const struct passage *)b)->frame;
  int order = COMPARE((uintptr_t)first->module, (uintptr_t)second->module);
  if (!order) order = by_text(first->function, second->function);
  if (!order) order = by_text(first->file, second->file);
  if (!order) order = COMPARE(first->signature.line, second->signature.line);
  return order || first->function ? order : COMPARE(first->offset, second->offset);
}

static int by_place(const struct report_frame *first, const struct report_frame *second) {
  int order = by_text(first->file, second->file);
  if (!order) order = COMPARE(first->line, second->line);
  return order || first->file ? order : COMPARE(first->offset, second->offset);
}

static int by_function_caller_and_place(const void *a, const void *b) {
  const struct passage *first = a, *second = b;
  int order = by_function(a, b);
  if (!order) order = by_place(first->caller, second->caller);
  return order ? order : by_place(first->frame, second->frame);
}

struct evidence {
  size_t callers;
  int64_t bytes, leading_bytes;  /* the second is from the place that each caller uses most */
  int64_t least_size, most_size; /* of the callers' mean blocks; 0 if only samples were seen */
  bool has_one_place, is_short;
};

/* The passages are those of one caller, by place. */
static void add_caller(struct evidence *evidence, const struct passage *first,
                       const struct passage *end) {
  int64_t at_place = 0, leading = 0, exact_bytes = 0, exact_blocks = 0;
  for (const struct passage *at = first; at < end; at++) {
    if (at > first && by_place(at[-1].frame, at->frame)) at_place = 0;
    at_place = saturated_sum(at_place, at->bytes);
    leading = GREATER(leading, at_place);
    evidence->bytes = saturated_sum(evidence->bytes, at->bytes);
    exact_bytes = saturated_sum(exact_bytes, at->exact_bytes);
    exact_blocks = saturated_sum(exact_blocks, at->exact_blocks);
  }
  evidence->callers++;
  evidence->leading_bytes = saturated_sum(evidence->leading_bytes, leading);
  int64_t size = report_mean(exact_bytes, exact_blocks);
  if (!size) return;
  evidence->most_size = GREATER(evidence->most_size, size);
  evidence->least_size = evidence->least_size ? LESSER(evidence->least_size, size) : size;
}

/* The passages are those of one function, by caller. */
static struct evidence gather(const struct passage *first, const struct passage *end) {
  struct evidence evidence = {.has_one_place = true, .is_short = true};
  for (const struct passage *at = first, *from = first; at < end; at++) {
    evidence.has_one_place &= by_place(first->frame, at->frame) == 0;
    evidence.is_short &= at->frame->line - at->frame->signature.line <= SHORT_LINES;
    if (at + 1 < end && by_place(at->caller, at[1].caller) == 0) continue;
    add_caller(&evidence, from, at + 1);
    from = at + 1;
  }
  return evidence;
}

static bool is_wrapper(const struct report_signature *signature, struct evidence evidence) {
  if (signature->is_generated || (signature->gives_untyped && signature->takes_number)) return true;
  if (report_ratio(evidence.leading_bytes, evidence.bytes) < ONE_PLACE_SHARE) return false;
  bool callers_choose =
      evidence.most_size && report_ratio(evidence.least_size, evidence.most_size) < SAME_SIZE_SHARE;
  if (!signature->is_known) return callers_choose;
  bool passes_size_on = signature->takes_number && evidence.is_short && evidence.has_one_place;
  if (!signature->gives_object) return callers_choose && passes_size_on && signature->takes_object;
  /* With one caller, the number may as well be an index. */
  return callers_choose || (signature->takes_number && evidence.callers > 1) ||
         (passes_size_on && signature->gives_buffer);
}

static void add_passages(const struct analysis *analysis, const struct report_site *site,
                         struct line_wrappers *all) {
  struct report_stack *stack = report_site_stack(analysis->process->modules, site->key);
  if (!stack || site_python(site->key)) return;
  if (analysis->choices.name_frames)
    analysis->choices.name_frames(analysis->arena, analysis->process, stack);
  const struct report_site_figures *figures = &site->figures;
  bool is_exact = !site_is_sampled(site->key) && figures->allocs > 0;
  const char *own = analysis->choices.own;
  for (size_t at = lines_own_native_frame(stack, own), next;
       (next = lines_own_caller(stack, at, own)); at = next)
    *ARENA_APPEND(analysis->arena, all->items, all->count) =
        (struct passage){&stack->frames[at], &stack->frames[next],
                         /* A forked child has blocks that it did not allocate. */
                         GREATER(GREATER(figures->total_bytes, figures->at_peak_bytes), 1),
                         is_exact ? figures->total_bytes : 0, is_exact ? figures->allocs : 0};
}

struct line_wrappers *lines_find_wrappers(const struct analysis *analysis) {
  const struct report_process *process = analysis->process;
  struct line_wrappers all = {0}, *found = ARENA_NEW(analysis->arena, struct line_wrappers, 1);
  for (size_t id = 0; id < process->space_count; id++)
    for (size_t i = 0; process->spaces[id].sites && i < process->spaces[id].sites->count; i++)
      add_passages(analysis, &process->spaces[id].sites->items[i], &all);
  arena_sort(analysis->arena, all.items, all.count, sizeof *all.items,
             by_function_caller_and_place);
  for (size_t first = 0, end = 0; first < all.count; first = end) {
    const struct passage *passage = &all.items[first];
    while (end < all.count && by_function(passage, &all.items[end]) == 0) end++;
    /* Without its file, not even the language's own functions can be told from the user's. */
    const struct report_module *module = passage->frame->module;
    if (!module || (module->opened && !module->binary)) continue;
    if (is_wrapper(&passage->frame->signature, gather(passage, all.items + end)))
      *ARENA_APPEND(analysis->arena, found->items, found->count) = *passage;
  }
  return found;
}

size_t lines_frame_past_wrappers(const struct line_wrappers *wrappers,
                                 const struct report_stack *stack, const char *own) {
  size_t at = lines_own_native_frame(stack, own);
  for (size_t next; wrappers && wrappers->count && (next = lines_own_caller(stack, at, own));
       at = next)
    if (!bsearch(&(struct passage){&stack->frames[at]}, wrappers->items, wrappers->count,
                 sizeof *wrappers->items, by_function))
      break;
  return at;
}
