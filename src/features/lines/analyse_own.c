#include "features/lines/analyse_own.h"

#include <string.h>

static bool starts(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

#define ANY_OF(test, text, ...) any_of(test, text, (const char *const[]){__VA_ARGS__, NULL})

static bool any_of(bool (*test)(const char *, const char *), const char *text,
                   const char *const *words) {
  while (text && *words && !test(text, *words)) words++;
  return text && *words;
}

static bool contains(const char *text, const char *part) { return strstr(text, part); }

/* People write a package as it is installed, "My-Lib", or as it is imported, "my_lib". */
static int folded(char letter) {
  return letter == '-' ? '_' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* `name` ends at its first dot, so "libfoo" also names libfoo.so.1. */
bool lines_is_listed(const char *list, const char *name) {
  size_t name_length = name ? strcspn(name, ".") : 0;
  while (name && list && *(list += strspn(list, ", "))) {
    size_t length = strcspn(list, ", ."), same = 0;
    while (same < length && folded(list[same]) == folded(name[same])) same++;
    if (same == length && length == name_length) return true;
    list += strcspn(list, ", ");
  }
  return false;
}

/* "<u64 as core::fmt::Display>::fmt" or "<str>::repeat": a method of Rust's own, of a type that has
 * no path and so is no type of the user's. */
static bool is_builtin_rust_method(const char *function) {
  if (!function || *function != '<') return false;
  const char *trait = strstr(function, " as "), *path = strstr(function, "::");
  if (trait && path > trait) return ANY_OF(starts, trait + 4, "core::", "alloc::", "std::");
  return !trait && path && path[-1] == '>';
}

/* The static CUDA runtime hides the names of all but its entry points. */
static bool is_inside_cudart(const struct report_frame *frame) {
  return ANY_OF(starts, frame->function, "libcudart_static_", "__cuda", "cudart::");
}

static bool is_cudart(const struct report_stack *stack, size_t index) {
  const struct report_frame *frame = &stack->frames[index];
  return is_inside_cudart(frame) ||
         ANY_OF(starts, frame->function, "cudaMalloc", "cudaHostAlloc") ||
         ANY_OF(contains, frame->file, "/cuda_runtime.h", "/include/thrust/", "/include/cccl/") ||
         (index && is_inside_cudart(frame - 1) && ANY_OF(starts, frame->function, "cuda"));
}

/* A language's own library, wherever it lies and whatever it was linked into. */
static bool is_runtime(const struct report_frame *frame) {
  return (frame->module &&
          ANY_OF(starts, frame->module->name, "libc.so", "ld-linux", "libstdc++", "libc++",
                 "libgcc_s", "libgfortran", "libstd-", "libcuda.so", "libcudart.so")) ||
         ANY_OF(contains, frame->file, "/usr/include/", "/include/c++/", "/rustc/", "/memspy.h",
                "/rust/deps/") ||
         ANY_OF(starts, frame->function, "std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::",
                "<std::", "<core::", "<alloc::", "<hashbrown::", "__rust", "memspy_pool_") ||
         ANY_OF(starts, frame->file, "library/core/", "library/alloc/", "library/std/") ||
         is_builtin_rust_method(frame->function) ||
         (frame->function && strcmp(frame->function, "_start") == 0);
}

static bool is_installed(const struct report_frame *frame, const char *own) {
  if (!frame->module || lines_is_listed(own, frame->module->name)) return false;
  const char *path = frame->module->path;
  return ANY_OF(starts, path, "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/usr/local/cuda") ||
         ANY_OF(contains, path, "/site-packages/", "/dist-packages/") ||
         ANY_OF(contains, frame->file, "/.cargo/registry/");
}

/* How surely a frame is of code that the user builds. A library that came ready-built has no lines,
 * or has those of files that are not here. */
enum claim { NOT_THEIRS, AN_OFFSET, A_NAME, A_LINE, THEIR_SOURCE };

static enum claim claim_of(const struct report_stack *stack, size_t index, const char *own) {
  const struct report_frame *frame = &stack->frames[index];
  if (is_runtime(frame) || is_cudart(stack, index) || is_installed(frame, own)) return NOT_THEIRS;
  /* A name is all that there is to go by, unless debug information tells what a function does. */
  if (index < stack->allocator_frames && (frame->is_engines || !frame->signature.is_known))
    return NOT_THEIRS;
  if (frame->has_source || (frame->module && lines_is_listed(own, frame->module->name)))
    return THEIR_SOURCE;
  return frame->file ? A_LINE : frame->function ? A_NAME : AN_OFFSET;
}

size_t lines_own_caller(const struct report_stack *stack, size_t index, const char *own) {
  enum claim least = claim_of(stack, index, own);
  for (size_t i = index + 1; least && i < stack->frame_count; i++)
    if (claim_of(stack, i, own) >= least) return i;
  return 0;
}

/* The first that has a name, or else the first. */
static size_t find_library_frame(const struct report_stack *stack) {
  size_t first = stack->frame_count;
  for (size_t i = stack->allocator_frames; i < stack->frame_count; i++) {
    if (is_runtime(&stack->frames[i]) || is_cudart(stack, i)) continue;
    if (stack->frames[i].function) return i;
    first = LESSER(first, i);
  }
  return first < stack->frame_count ? first : stack->allocator_frames;
}

size_t lines_own_native_frame(const struct report_stack *stack, const char *own) {
  size_t best = 0;
  enum claim most = NOT_THEIRS;
  for (size_t i = 0; i < stack->frame_count && most != THEIR_SOURCE; i++) {
    enum claim claim = claim_of(stack, i, own);
    if (claim <= most) continue;
    most = claim;
    best = i;
  }
  if (most > AN_OFFSET) return best;
  /* A library's function says more than an offset into a stripped program. */
  size_t in_library = find_library_frame(stack);
  return most && !stack->frames[in_library].function ? best : in_library;
}
