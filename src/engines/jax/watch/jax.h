/* On a CPU, a jitted call only queues its work. XLA's threads do it later, when the caller may have
 * queued more. So each task carries the tag and the Python stack of the call that it serves. */
#pragma once

#include "loader/patch.h"
#include "record/ledger/ops.h"

struct origin_of_work {
  struct op *op;         /* or NULL */
  uint32_t python_stack; /* or 0 */
};

/* tasks.c. Call these outside a guard. */

/* `address` is in jaxlib's code. Returns false if its thread pools are not as expected. */
bool jax_watch_tasks(const void *address);
/* A call of `op` has ended a step, which counts once its work is done. */
void jax_owe_step(const struct op *op);

/* closures.c: a queued execution waits as a closure on the heap, and is scheduled by whichever
 * thread ends the one before it. It belongs to the call that allocated it. */

/* The image is unsealed. Without this, closures have a tag but no stack. */
void jax_watch_closures(const struct patch_image *image);
/* Inside a guard. `box` may hold a closure. Returns false if it does not. */
bool jax_find_closure(const void *box, struct origin_of_work *origin);
