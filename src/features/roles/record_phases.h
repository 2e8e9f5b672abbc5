/* The phase that a model is in, and the spaces that must see each change of it. The rules of
 * record.h hold here too. */
#pragma once

#include "features/roles/record_space.h"

enum phase roles_phase(void);

/* Passes may nest, and may run on several threads. A forward pass that has built a graph lasts
 * until the backward pass, so that it takes in the loss. */
void roles_begin(enum phase phase);
void roles_end(enum phase phase);
void roles_end_startup(void);
void roles_set_evaluating(bool evaluates);
void roles_graph_grew(void);
void roles_optimizer_exists(void);
/* How many backward passes have begun, or 0 until an optimizer has run. */
uint64_t roles_training_passes(void);
bool roles_has_optimizer(void);
void roles_cache_exists(void);
bool roles_has_cache(void);

/* Of the calling thread: the role of all tensors that it makes, or ROLE_OTHER for the usual one;
 * and the id of the layer that its node of the backward pass is for, or 0. */
extern INTERNAL THREAD_LOCAL struct roles_local {
  enum role making;
  uint32_t forward_layer;
} roles_local;

/* The rest is for record.c. */
void roles_open_phases(void);
void roles_restart_phases(void);
bool roles_are_followed(void);
bool roles_forward_is_open(void);
bool roles_backward_is_open(void);
/* By the current forward pass. Roles must be followed. */
bool roles_graph_is_built(void);

/* NULL until roles are followed in the space. */
struct role_space *roles_of(const struct space *space);
/* Follows them there, and locks its log. NULL, with no lock taken, before roles_start. */
struct life_log *roles_lock_space(const struct space *space);

#define EACH_SPACE(log) EACH_LOG(log) if ((log)->roles)
