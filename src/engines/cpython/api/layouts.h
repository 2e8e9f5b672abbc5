/* Where CPython keeps what memspy reads. Builds differ only by minor version and free threading.
 * A member is an offset in bytes, or in bits where its name says so; 0 if the version lacks it. */
#pragma once

#include "base/base.h"

struct python_layout {
  uint16_t minor, free_threaded;
  bool is_checked; /* against the running interpreter */
  /* In 3.11 and 3.12, thread_frame leads to a _PyCFrame, which has the frame. */
  uint16_t thread_next, thread_tracing, thread_frame, cframe_frame, thread_active_bit;
  /* The position is an int up to 3.10, and then a pointer into the bytecode. */
  uint16_t frame_previous, frame_code, frame_position, frame_owner;
  uint16_t code_bytecode, code_first_traceable;
  /* In 3.14t each thread may run a copy of the bytecode. */
  uint16_t frame_copy, code_copies, copies_entries;
  uint16_t code_file, code_name, code_names, code_constants, code_first_line, code_lines;
  uint16_t object_type, type_name, type_dealloc, bytes_size, bytes_data;
  /* Three bits of kind are followed by "compact" and "ascii", which say where the data is. */
  uint16_t text_length, text_kind_bit, text_ascii_data, text_compact_data, text_pointer;
  /* Up to 3.10, the names of cells and of free variables have lists of their own. */
  uint16_t frame_globals, frame_locals, code_locals, code_cells, code_free, tuple_items;
  /* From 3.11: the frames of a generator and of a frame object, and the names of the attributes
   * that a class's instances share. */
  uint16_t generator_frame, frame_data, type_keys, keys_index_bits, keys_count, keys_index;
};

extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;

/* The running interpreter's. */
extern INTERNAL struct python_layout python_layout;
