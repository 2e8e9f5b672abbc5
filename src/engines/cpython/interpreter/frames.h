/* Reads CPython's frames by their layout. This needs no GIL and calls nothing in the interpreter.
 * A thread may read its own frames directly, since they keep their code and its names alive. */
#pragma once

#include <string.h>

#include "engines/cpython/api/layouts.h"
#include "guest/proc/own_memory.h"

enum python_access {
  PYTHON_DIRECT,
  PYTHON_PROBED, /* for memory that stays put, at addresses that may be wrong */
  PYTHON_COPIED, /* by the kernel, for memory that another thread may free meanwhile */
};

/* After a read has failed, all reads give zeros. */
struct python_reader {
  enum python_access access;
  bool failed;
  struct own_memory *memory; /* for PYTHON_COPIED */
};

void python_read_checked(struct python_reader *reader, uintptr_t from, void *to, size_t bytes);

ALWAYS_INLINE void python_read(struct python_reader *reader, uintptr_t from, void *to,
                               size_t bytes) {
  if (reader->access == PYTHON_DIRECT) {
    memcpy(to, (const void *)from, bytes);
  } else {
    python_read_checked(reader, from, to, bytes);
  }
}

ALWAYS_INLINE uintptr_t python_read_word(struct python_reader *reader, uintptr_t from) {
  uintptr_t word;
  python_read(reader, from, &word, sizeof word);
  return word;
}

/* The innermost frame of a PyThreadState, or 0. */
ALWAYS_INLINE uintptr_t python_top_frame(struct python_reader *reader, uintptr_t thread) {
  uintptr_t frame = python_read_word(reader, thread + python_layout.thread_frame);
  bool indirect = python_layout.minor == 11 || python_layout.minor == 12;
  return frame && indirect ? python_read_word(reader, frame + python_layout.cframe_frame) : frame;
}

/* `code` and `position` name a place in the program, for as long as the code object lives. */
struct python_frame {
  uintptr_t address, previous, code, position;
};

ALWAYS_INLINE struct python_frame python_read_frame(struct python_reader *reader,
                                                    uintptr_t address) {
  const struct python_layout *layout = &python_layout;
  char copy[128];
  const char *fields = (const char *)address;
  if (reader->access != PYTHON_DIRECT) {
    /* In every version the position is the last of the three. */
    size_t bytes = LESSER(layout->frame_position + sizeof(uintptr_t), sizeof copy);
    python_read_checked(reader, address, copy, bytes);
    fields = copy;
  }
  struct python_frame frame = {address};
  memcpy(&frame.previous, fields + layout->frame_previous, sizeof frame.previous);
  memcpy(&frame.code, fields + layout->frame_code, sizeof frame.code);
  memcpy(&frame.position, fields + layout->frame_position, sizeof frame.position);
  frame.code &= ~(uintptr_t)7; /* 3.14 keeps flags there */
  if (layout->minor <= 10) frame.position = (uint32_t)frame.position;
  return frame;
}

/* A str, as python_frame_details has its texts. */
void python_read_text(struct python_reader *reader, uintptr_t text, char *out, size_t capacity);

enum { PYTHON_MAX_PATH = 1024, PYTHON_MAX_NAME = 256 };

/* Texts are the bytes that os.fsencode would give in a UTF-8 locale. A long one is cut. */
struct python_frame_details {
  char file[PYTHON_MAX_PATH], function[PYTHON_MAX_NAME];
  int32_t line; /* 0 for none */
  /* For the check at start-up. */
  int32_t first_traceable;
  uintptr_t line_table_bytes;
  bool in_generator;
};

/* Returns false for a frame that Python hides: one of the interpreter's own, or one that has not
 * begun to run. */
bool python_describe_frame(struct python_reader *reader, const struct python_frame *frame,
                           struct python_frame_details *details);
