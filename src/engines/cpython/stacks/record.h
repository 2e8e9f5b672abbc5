/* Keeps Python's stacks as a tree of frames. The engine reads them from the interpreter. Call
 * these inside a guard. */
#pragma once

#include "engines/cpython/stacks/format.h"

/* What the engine does for the recorder. It is called inside a guard, with no lock held. */
struct python_host {
  uint32_t (*stack)(bool may_infer); /* an id with its SITE_PYTHON_ marks, or 0 */
  void (*large_alloc)(const void *caller);
  void (*tick)(void);
  void (*restart)(void);
};
/* Absent from a program that links the recorder alone. */
extern const struct python_host python_host __attribute__((weak));

/* An interpreter is attached. Returns false without memory. */
bool python_record_start(const char *standard_library);

/* A line of a function. */
struct python_place {
  uint32_t line;
  uint16_t file, function;
  uint8_t origin;
  bool is_importer; /* it is part of the import system */
  bool may_idle;    /* a thread that stands here is waiting for other threads or for input */
  bool is_named;    /* false if there was no room for its names */
};

/* A stack is made by one thread at a time: python_stack_begin, then python_stack_add for each
 * frame from the innermost, and python_stack_end, which gives the id with its flags, or 0. The
 * stack `outer`, unless that is 0, stands as the callers of its outermost frame.
 * python_stack_begin returns false if another thread seems to be stuck in between. */
bool python_stack_begin(void);
struct python_place python_place_of(const char *file, const char *function, uint32_t line);
void python_stack_add(struct python_place place);
bool python_stack_has_user(void);
/* With SITE_PYTHON_INFERRED, `outer` only started this thread. It then stands as the callers just
 * of a stack that has no frame of the user's. */
uint32_t python_stack_end(bool has_more_frames, uint32_t outer);
/* Ends it without a result. */
void python_stack_cancel(void);

/* Whether the calling thread is inside an import, even one of the user's own modules. */
bool python_is_importing(void);

/* Whether the innermost frame of a stack is one where threads idle. Takes no lock. */
bool python_stack_is_idle(uint32_t id);
