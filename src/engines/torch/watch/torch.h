/* What the files of the PyTorch integration share. */
#pragma once

#include <link.h>

#include "engines/torch/watch/tensors_abi.h"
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
