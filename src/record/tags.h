/* A thread's stack of tags, and the times of its ops. Call these inside a guard. */
#pragma once

#include "record/format.h"
#include "record/ops.h"
#include "record/own.h"

struct thread;

struct tags {
  struct op *current; /* NULL when untagged */
  uint32_t depth;
  uint64_t too_deep; /* pushes beyond the limit that have not been popped */
  struct op_cache cache;
  struct own_array timings; /* struct capture_timing, by op id */
  struct tag_frame {
    struct op *op;
    int64_t start_ns; /* 0 for a frame that is not timed */
  } frames[CAPTURE_MAX_DEPTH];
};

void tags_push(struct thread *thread, const char *name);
/* Makes `op`, or no tag if that is NULL, current until the next pop. */
void tags_adopt(struct thread *thread, struct op *op);
void tags_pop(struct thread *thread);

/* Counts one call of `name` under the current tag. */
void tags_add_time(struct thread *thread, const char *name, uint64_t ns);

/* Counts the tags that an ending thread left open. */
void tags_end_thread(struct thread *thread);
/* For a slot's next thread. */
void tags_clear(struct thread *thread);
/* For a new capture. */
void tags_restart(struct thread *thread);
