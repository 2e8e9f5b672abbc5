/* What an engine tells memspy about a model. The engines in src/engines call these, and memspy.h
 * offers the same to a program's own engine. Nothing is later guessed from a name.
 *
 * Call these inside a guard, with no lock held. */
#pragma once

#include "record/threads/thread.h"

/* An operator that another one calls is that one's helper. */
ALWAYS_INLINE enum tag_kind facts_operator_kind(const struct thread *thread) {
  return tag_is_operator(ops_kind(thread->tags.current)) ? TAG_HELPER : TAG_OPERATOR;
}

/* A tag, with the role of what is made under it, or 0. `key` is as for tags_begin_range. */
ALWAYS_INLINE void facts_begin_tag(struct thread *thread, enum tag_kind kind, tag_role role,
                                   const char *name, uintptr_t key) {
  tags_begin_range(thread, ops_stated(kind) | role << OP_ROLE_SHIFT, name, key);
}

ALWAYS_INLINE void facts_end_tag(struct thread *thread, uintptr_t key) {
  tags_end_range(thread, key);
}

/* A layer whose name is its whole path in the model. The outermost one is a forward pass, and the
 * first function says whether this is that one. */
bool facts_begin_layer(struct thread *thread, const char *name, uintptr_t key);
void facts_end_layer(struct thread *thread, uintptr_t key, bool is_outermost);

/* As in record/threads/tags.h. Such a layer is never the outermost. */
static inline void facts_remember_layer(struct thread *thread, uintptr_t key, uint64_t stamp) {
  tags_remember_layer(thread, key, stamp);
}

static inline bool facts_try_known_layer(struct thread *thread, uintptr_t key, uint64_t stamp) {
  return tags_try_known_layer(thread, key, stamp);
}

static inline void facts_end_known_layer(struct thread *thread, uintptr_t key) {
  tags_end_layer(thread, key);
}

/* A model is about to run, so roles are to be followed. Its tensors are the large blocks of the
 * heap that `library` makes, or with NULL all of them. Returns false if roles are switched off. */
bool facts_model_exists(const char *library);

/* The same for an engine that labels all of its blocks in the heap, so that no other is taken for a
 * tensor. It leaves alone what another engine has said. */
void facts_labels_will_come(void);

/* Put around one run of such an engine's model. The run is a forward pass and, unless the program
 * trains another model, a step. */
void facts_begin_inference(void);
void facts_end_inference(void);

/* Phases may nest, and may run on several threads. */
void facts_begin_phase(enum phase phase);
void facts_end_phase(enum phase phase);

/* While a model is being evaluated, all that builds no graph is a phase of its own. A backward pass
 * or an optimizer ends it too. */
void facts_set_evaluating(bool evaluates);

/* What has been allocated so far was start-up, unless the program has marked that itself. */
void facts_end_startup(void);
/* A step has ended, unless the process serves requests or marks its own steps. Returns whether it
 * counted. */
bool facts_step(void);

/* From the start of its first request, a process's requests are its steps, unless it marks its
 * own. */
void facts_begin_request(void);
/* `route` is NULL if it found none. */
void facts_end_request(struct thread *thread, struct op *route, int64_t duration_ns);
/* The tag of a route, such as "GET /items/{id}". */
struct op *facts_route(struct thread *thread, const char *name);
/* NULL unless this thread has had that route. It keeps nothing of `name`. */
struct op *facts_known_route(const struct thread *thread, const char *name);

/* The block that starts at `address` has had `role` since it was made, which was just now or is
 * known. The caller keeps it alive. Returns false if memspy knows no such block. */
bool facts_block_role(uintptr_t address, enum role role);

/* `bytes` of `role` lie in mapped files now. The highest figure is kept. */
void facts_mapped(enum role role, int64_t bytes);

/* The space of a pool whose blocks are carved from those of `outer`, which may be NULL. */
struct space *facts_pool(enum space_kind kind, const char *prefix, const char *name,
                         const struct space *outer);
/* Counts a block of a pool, with the role that its row's path gives. */
void facts_pool_alloc(struct row *row, uintptr_t address, size_t bytes);
