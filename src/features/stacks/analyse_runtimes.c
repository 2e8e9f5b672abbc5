#include "features/stacks/analyse_runtimes.h"

#include <string.h>

#include "report/model/engine.h"

enum { MAX_DISTANCE = 8 }; /* from the allocators; further out a rule would claim too much */

/* Functions that only pass a request for memory on. */
static const char *const allocators[] = {
    /* C and C++ */
    "*[mMcC]alloc", "*[_x]realloc", "*_Realloc", "*memalign", "*aligned_alloc", "*strdup",
    "operator new*", "std::*alloc*", "__gnu_cxx::*alloc*", "std::*[vV]ector*",
    "std::*basic_string*", "std::_Hashtable*", "std::make_*", "std::_Function_handler*",
    /* Rust */
    "__rust_*alloc*", "__rdl_*alloc*", "__rustc::*", "alloc::*", "<alloc::*", "std::sys::*alloc*",
    "<std::alloc::*",
    /* MKL */
    "mkl_serv_allocate"};

/* What follows the pattern's first letter, "?" or "[abc]", if `letter` matches that; or NULL. */
static const char *match_letter(const char *pattern, char letter) {
  const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;
  if (end) return memchr(pattern + 1, letter, (size_t)(end - pattern - 1)) ? end + 1 : NULL;
  return *pattern == letter || *pattern == '?' ? pattern + 1 : NULL;
}

/* As fnmatch, which follows the program's locale and may call malloc. */
static bool matches(const char *pattern, const char *text) {
  const char *after_star = NULL, *star_end = NULL, *next;
  while (text && *text) {
    if (*pattern == '*') {
      after_star = ++pattern;
      star_end = text;
    } else if ((next = match_letter(pattern, *text))) {
      pattern = next;
      text++;
    } else if (after_star) {
      pattern = after_star;
      text = ++star_end;
    } else {
      return false;
    }
  }
  return text && !pattern[strspn(pattern, "*")];
}

static bool is_engines(const struct report_frame *frame) {
  ENGINES_EACH(engine)
    for (const char *const *pattern = engine->allocators; pattern && *pattern; pattern++)
      if (matches(*pattern, frame->function)) return true;
  return false;
}

static bool is_allocator(const struct report_frame *frame) {
  for (size_t i = 0; frame->function && i < COUNT_OF(allocators); i++)
    if (matches(allocators[i], frame->function)) return true;
  return is_engines(frame) || (frame->inlined && matches("*/include/c++/*", frame->file));
}

/* A frame without a name between two allocators of its own module is one of their helpers. */
static size_t count_allocator_frames(const struct report_stack *stack) {
  size_t count = 0;
  for (size_t i = 0; i + 1 < stack->frame_count; i++) {
    const struct report_frame *frame = &stack->frames[i];
    if (is_allocator(frame)) {
      count = i + 1;
    } else if (frame->function || !count || frame->module != stack->frames[count - 1].module) {
      break;
    }
  }
  return count;
}

static bool applies(const struct stack_rule *rule, const struct report_stack *stack, size_t at) {
  if (!matches(rule->function, stack->frames[at].function)) return false;
  for (size_t inner = 0; rule->through && inner < at; inner++)
    if (matches(rule->through, stack->frames[inner].function)) return true;
  return !rule->through;
}

/* The innermost match decides. */
static const struct stack_rule *find_rule(const struct report_stack *stack) {
  size_t end = LESSER(stack->frame_count, stack->allocator_frames + MAX_DISTANCE);
  for (size_t at = stack->allocator_frames; at < end; at++)
    ENGINES_EACH(engine)
      for (const struct stack_rule *rule = engine->stack_rules; rule && rule->function; rule++)
        if (applies(rule, stack, at)) return rule;
  return NULL;
}

void runtimes_recognise(struct report_stack *stack) {
  stack->allocator_frames = count_allocator_frames(stack);
  for (size_t i = 0; i < stack->allocator_frames; i++)
    stack->frames[i].is_engines = is_engines(&stack->frames[i]);
  const struct stack_rule *rule = find_rule(stack);
  stack->purpose = rule ? rule->purpose : NULL;
  stack->role = rule ? rule->role : 0;
}
