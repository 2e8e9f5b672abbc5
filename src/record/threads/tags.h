/* A thread's stack of tags, and the times of its ops. Call these inside a guard.
 *
 * A pushed or adopted frame ends at the next pop. A range or a layer has a key, and ends when that
 * key is given, wherever it lies in the stack: the frames above it then lose it from their paths.
 */
#pragma once

#include "record/threads/slot.h"

void tags_push(struct thread *thread, enum capture_op_kind kind, const char *name);
/* Makes `op`, or no tag if that is NULL, current until the next pop. */
void tags_adopt(struct thread *thread, struct op *op);
void tags_pop(struct thread *thread);

/* `key` is not 0, and no other open range has it. Any thread may end a range. A helper is not
 * timed, since that would only repeat its operator's time. */
void tags_begin_range(struct thread *thread, enum capture_op_kind kind, const char *name,
                      uintptr_t key);
void tags_end_range(struct thread *thread, uintptr_t key);

/* A layer takes the enclosing layer's place in the path, below the tags that lie between them.
 * It ends on its own thread, and its key need not be unique. Returns whether it is the outermost.
 */
bool tags_begin_layer(struct thread *thread, const char *name, uintptr_t key);
/* A quicker way to begin a layer inside another, without its name. It works where the same layer
 * came at this point before and was remembered then, with the same stamp. The caller changes its
 * stamp whenever a key may have got another name. A range may be remembered and begun so too. */
void tags_remember_layer(struct thread *thread, uintptr_t key, uint64_t stamp);
bool tags_try_known_layer(struct thread *thread, uintptr_t key, uint64_t stamp);
void tags_end_layer(struct thread *thread, uintptr_t key);

/* For work on another thread's behalf: makes `op`, or no tag, current until tags_end_layer is given
 * `key`. With `keeps_open_tags`, this thread's own tags follow `op` in the path. */
void tags_begin_borrowed(struct thread *thread, struct op *op, uintptr_t key, bool keeps_open_tags);

/* The op that a push of `name` would begin. */
struct op *tags_child(struct thread *thread, const char *name);

/* Counts one call of `name` under the current tag. */
void tags_add_time(struct thread *thread, const char *name, uint64_t ns);

/* Counts one call of `op`. */
void tags_count_call(struct thread *thread, struct op *op, uint64_t ns);

/* Counts the tags that an ending thread left open. */
void tags_end_thread(struct thread *thread);
/* For a slot's next thread. */
void tags_clear(struct thread *thread);
/* For a new capture. */
void tags_restart(struct thread *thread);
