/* What the files of the PyTorch integration share. */
#pragma once

#include <link.h>

#include "engines/torch/watch/tensors_abi.h"
#include "features/lifetimes/record.h"
#include "record/threads/thread.h"

/* attach.c: whether a PyTorch that memspy may attach to has been loaded. */
bool torch_is_accepted(void);
/* `library` has registered an allocator. It may be NULL. */
void torch_notice_library(const struct link_map *library);

/* tensors.c: what PyTorch's allocators tell its profiler. Not inside a guard. */
void torch_see_tensor(const void *block, int64_t change, size_t allocated, size_t reserved,
                      struct torch_device device, const void *caller);
void torch_see_failure(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device,
                       const void *caller);

/* version.c: the version that `library` was built as, such as "2.3.1", or NULL. */
const char *torch_version(const struct link_map *library);

/* operators.c: returns false if `library` lacks a symbol. */
bool torch_watch_operators(const struct link_map *library);
const char *torch_name_of(const void *function);
size_t torch_sequence_offset(void);
bool torch_can_switch_operators(void);
void torch_switch_operators(bool follows);

/* naming/choice.c. The outermost call of a module on this thread; zeroed while there is none. */
extern INTERNAL THREAD_LOCAL struct torch_pass {
  const void *stack_end; /* in the frame of that call */
  uint64_t events;
  int64_t began_ns; /* if it is unnamed */
  bool is_optional; /* it could do without its operators' events, */
  bool is_unnamed;  /* and began without them */
  bool has_resumed;
} torch_pass;
/* Outside a guard, and the first two with the GIL. Where the second gives false, an exception is
 * set that the program must see. */
void *torch_watch_naming(void *self, void *arguments);
bool torch_choose_naming(const void *stack_end);
void torch_resume_naming(void);
void torch_end_naming(void);
/* After a large block that may have come without its operator's event. */
void torch_see_unnamed_block(void);
void torch_end_pause(void);
/* Inside a guard: the pause is to end after this block. */
void torch_shorten_pause(void);
/* Around a backward pass. */
void torch_need_names(bool needs);
/* No later pass goes without its events. */
void torch_name_all(void);

/* naming/stack.c. `list` has the dispatcher's names, each with a newline. */
void torch_note_operators_library(const struct link_map *found);
bool torch_learn_operators(const char *list);
void torch_find_unnamed(bool finds);
void torch_earn_slow_walks(void);

/* reads.c. The first is only for a version that was checked. The second, outside a guard, starts or
 * stops the reads as the log of lifetimes wants. */
void torch_watch_reads(const struct link_map *library);
void torch_switch_reads(void);
/* Of a TensorImpl. What cannot be read is 0. */
struct life_view torch_view_of(const void *tensor);
/* Inside a guard: an optimizer has the weight whose storage starts here. */
void torch_note_trained(uintptr_t address);

/* passes.c. Where one gives false, an exception is set that the program must see. */
void *torch_watch_passes(void *self, void *arguments);
bool torch_prepare_pass(void *const *arguments, size_t count, bool is_model);
void torch_see_input(const void *tensor, bool needs_gradient);
/* Inside a guard, once the pass that was prepared has begun. */
void torch_begin_forward(const void *module);
/* A weight that no optimizer has got a gradient, or is about to. */
void torch_strays_exist(void);
/* Whether a backward pass has ended, and no step has been seen since. */
void torch_await_step(bool awaits);
bool torch_find_unmarked_step(void);

/* shortcuts.c. `tensors` is a list, and `result` what a pass without a graph has returned. */
void torch_learn_object(void *const *object, const void *tensor);
bool torch_see_inputs_quickly(void *tensors);
void *torch_expect_plain_caches(void *self, void *arguments);
bool torch_label_cache_quickly(void *result);

/* backward.c. The last two go around each of autograd's nodes, inside a guard; torch_end_node
 * ignores other events. */
void torch_watch_backward(const struct link_map *library);
void torch_begin_pass(const void *task);
void torch_begin_node(struct thread *thread, const void *function);
void torch_end_node(struct thread *thread, const void *function);
/* The thread that began the pass whose node `thread`, the caller, is running. */
const struct thread *torch_starter_of_pass(const struct thread *thread);

/* sequence.c. The first two take an event's sequence number, inside a guard. */
void torch_see_operator(const struct thread *thread, int64_t number, const char *name);
void torch_see_node(const struct thread *starter, int64_t number);
/* A pass begins on this thread, so earlier nodes say nothing about it. */
void torch_forget_sequence(void);

/* scripts.c and layers.c, with the GIL. The first gives a dictionary of functions for Python. */
void *torch_python_functions(void);
void *torch_watch_layers(void *self, void *arguments);
void *torch_layers_changed(void *self, void *arguments);
void *torch_watch_optimizers(void *self, void *function);

/* roles.c. Call these with the GIL, outside a guard. Where the next three give NULL or false, an
 * exception is set that the program must see. */
void *torch_watch_roles(void *self, void *arguments);
/* Takes what a model's outermost call has returned, and gives it back. */
void *torch_label_result(void *result);
bool torch_notice_optimizer(void *optimizer);
/* Returns whether any of them lies in a mapped file. */
bool torch_label(enum role role, const uint64_t *addresses, int count);
void torch_label_mapped(enum role role, const uint64_t *addresses_then_bytes, int count);
/* While `active`, what this thread allocates holds gradients. */
void torch_making_gradients(bool active);

/* steps.c. Call these inside a guard. */
void torch_operators_attached(void);
bool torch_sees_operators(void);
void torch_model_ended(void);
void torch_optimizer_exists(void);
void torch_optimizer_stepped(void);
void torch_backward_ended(void);

/* Defines a start callback, which returns an empty unique_ptr through a hidden pointer. */
#if defined(__x86_64__)
#define START_CALLBACK(name, begin)                         \
  static void **name(void **result, const void *function) { \
    begin(function);                                        \
    *result = NULL;                                         \
    return result;                                          \
  }
#elif defined(__aarch64__)
#define START_CALLBACK(name, begin)        \
  INTERNAL void name(void);                \
  __asm__(                                 \
      ".pushsection .text\n"               \
      ".balign 4\n"                        \
      ".globl " #name                      \
      "\n"                                 \
      ".hidden " #name                     \
      "\n"                                 \
      ".type " #name ", %function\n" #name \
      ":\n"                                \
      "  hint 34\n" /* bti c */            \
      "  str xzr, [x8]\n"                  \
      "  b " #begin                        \
      "\n"                                 \
      ".size " #name ", . - " #name        \
      "\n"                                 \
      ".popsection");
#endif
