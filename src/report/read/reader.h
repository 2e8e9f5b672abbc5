/* What the parts that read a capture share. */
#pragma once

#include "capture/format.h"
#include "report/model/model.h"

struct reader_op {
  uint32_t parent, depth;
  bool is_library, is_stated;
  enum tag_kind kind;
  tag_role role;
  const char *name;        /* NULL for an op that a forked child has not used */
  struct report_path path; /* made on demand */
};

struct reader {
  struct arena *arena;
  const struct capture_header *header;
  struct report_process *process;
  bool damaged; /* set it, and carry on safely, to refuse the capture */

  struct reader_op *ops; /* by id */
  size_t op_count;
  struct report_op **rows; /* by id, once the spaces are read; NULL for an empty row */
  uint32_t *row_ops; /* by id: each row's op, or 0 for a row that a forked child has not used */
  size_t row_count;
};

/* The next record of `type` after `previous`, which is NULL at first. One that was written before
 * its struct grew comes as a copy, with zeros in the new members. One that is shorter than its
 * type ever was marks the capture as damaged and ends the walk. */
const void *reader_next(struct reader *reader, const void *previous, uint32_t type,
                        size_t struct_bytes);

/* The size with which a type of record was released, or 0. released.c defines it. */
size_t record_released_bytes(uint32_t type);

#define READER_EACH(reader, type, record) \
  for ((record) = NULL; ((record) = reader_next(reader, record, type, sizeof *(record)));)

/* Marks the capture as damaged unless `holds`, which it returns. */
static inline bool reader_expect(struct reader *reader, bool holds) {
  reader->damaged |= !holds;
  return holds;
}

/* A valid copy of the text in a field of `capacity` bytes, without any URL's password. */
const char *reader_text(struct reader *reader, const char *field, size_t capacity);
/* The same for the text that ends a record. */
const char *reader_tail_text(struct reader *reader, const void *record, const char *field);
/* The same for a chain of references, whose keys an older recorder may not have checked. */
const char *reader_chain_text(struct reader *reader, const void *record, const char *field);

static inline bool reader_has_op(const struct reader *reader, uint64_t op) {
  return op < reader->op_count && reader->ops[op].name;
}

/* `op` is a valid id. A library has the empty path. */
struct report_path reader_path(struct reader *reader, uint32_t op);

/* The peak of a space as the recorder knew it, which names its moment. */
int64_t reader_recorded_peak(struct reader *reader, size_t id);

/* Nanoseconds from the start of the process to a reading of its CLOCK_MONOTONIC. */
int64_t reader_since_start(const struct reader *reader, int64_t clock_ns);

/* All that is no feature's: the process, its ops, spaces, sites, timings and warnings. */
void reader_read_core(struct reader *reader);
void reader_read_spaces(struct reader *reader);
void reader_read_sites(struct reader *reader);
void reader_read_failures(struct reader *reader);
void reader_read_warnings(struct reader *reader);
