/* The log of calls in captures from before the log of lifetimes: each space's level at every call
 * of a program's first steps. It is no longer written, and `memspy fit` still reads it.
 *
 * The log is a stream of words, in chunks. A call lasts until the next one begins, and is followed
 * by the highest level that each space reached meanwhile, and by the roles at that moment. A figure
 * that is the same as in the call before is left out. The log, and each step, begins with a call
 * of the root that has no word. A call of the root with a word stands for passes that are left out.
 */
#pragma once

#include "capture/format.h"

enum { RECORD_CALL_LOG = 152, RECORD_SEEN_ENOUGH };

enum { CALL_LOG_CHUNK_WORDS = 62 };

enum call_word_kind {
  WORD_CALL,  /* `which` is the thread, `part` the phase and `value` the op */
  WORD_STEP,  /* a step has ended; `which` and `part` are as in a call */
  WORD_LEVEL, /* `which` is the space, and `value` its bytes */
  WORD_ROLE,  /* the same for the followed blocks of the role `part` */
  WORD_FULL,  /* the log had no room for more */
};

struct call_word {
  uint64_t value : 48, which : 8, part : 4, kind : 4;
};

struct capture_call_log {
  struct capture_record record;
  uint64_t word_count;
  struct call_word words[CALL_LOG_CHUNK_WORDS];
};

/* It told `memspy fit --try` to end the program. */
struct capture_seen_enough {
  struct capture_record record;
  uint64_t has_trained;
};
