#include "engines/cpython/interpreter/frames.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engines/cpython/api/api.h"

enum {
  SMALLEST_PAGE = 4096,
  OWNED_BY_GENERATOR = 1,
  OWNED_BY_INTERPRETER = 3, /* and above */
  MAX_LINE_TABLE_BYTES = 1 << 28,
};

struct python_layout python_layout;

/* The kernel reads the new mask before it rejects the operation, so the error tells whether the
 * address can be read. Every sandbox allows this call. */
static bool is_readable(uintptr_t address) {
  uintptr_t word = address & ~(uintptr_t)7;
  return word && syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) < 0 &&
         errno == EINVAL;
}

void python_read_checked(struct python_reader *reader, uintptr_t from, void *to, size_t bytes) {
  if (reader->failed || bytes == 0) {
    memset(to, 0, bytes);
    return;
  }
  if (reader->access == PYTHON_COPIED) {
    reader->failed = !own_memory_read(reader->memory, from, to, bytes);
  } else {
    reader->failed = bytes > SMALLEST_PAGE || !is_readable(from) || !is_readable(from + bytes - 1);
    if (!reader->failed) memcpy(to, (const void *)from, bytes);
  }
  if (reader->failed) memset(to, 0, bytes);
}

static int32_t read_int(struct python_reader *reader, uintptr_t from) {
  int32_t value;
  python_read(reader, from, &value, sizeof value);
  return value;
}

static uint8_t read_byte(struct python_reader *reader, uintptr_t from) {
  uint8_t value;
  python_read(reader, from, &value, sizeof value);
  return value;
}

/* Bytes in order, fetched a few at a time. Past the end they read as 0. */
struct stream {
  struct python_reader *reader;
  uintptr_t next, end;
  size_t used, held;
  uint8_t buffer[128];
};

static void open_stream(struct stream *stream, struct python_reader *reader, uintptr_t start,
                        size_t bytes) {
  stream->reader = reader;
  stream->next = start;
  stream->end = start + bytes;
  stream->used = stream->held = 0;
}

static bool has_more(const struct stream *stream) {
  return stream->used < stream->held || (stream->next < stream->end && !stream->reader->failed);
}

ALWAYS_INLINE uint8_t next_byte(struct stream *stream) {
  if (UNLIKELY(stream->used == stream->held)) {
    if (!has_more(stream)) return 0;
    stream->held = LESSER(stream->end - stream->next, sizeof stream->buffer);
    python_read(stream->reader, stream->next, stream->buffer, stream->held);
    stream->next += stream->held;
    stream->used = 0;
  }
  return stream->buffer[stream->used++];
}

/* Appends at most 4 bytes. Python decodes a file name's invalid bytes to U+DC80 to U+DCFF. */
static char *put_character(char *at, uint32_t character) {
  if (character < 0x80 || (character >= 0xDC80 && character <= 0xDCFF)) {
    *at++ = (char)(character ? character : '?');
    return at;
  }
  int extra = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *at++ = (char)(0xFF80 >> extra | character >> 6 * extra);
  while (extra-- > 0) *at++ = (char)(0x80 | (character >> 6 * extra & 0x3F));
  return at;
}

void python_read_text(struct python_reader *reader, uintptr_t text, char *out, size_t capacity) {
  const struct python_layout *layout = &python_layout;
  unsigned state = read_byte(reader, text + layout->text_kind_bit / 8) >> layout->text_kind_bit % 8;
  size_t width = state & 7, length = python_read_word(reader, text + layout->text_length);
  bool compact = state & 8, ascii = state & 16;
  uintptr_t data = !compact ? python_read_word(reader, text + layout->text_pointer)
                   : ascii  ? text + layout->text_ascii_data
                            : text + layout->text_compact_data;
  struct stream stream;
  open_stream(&stream, reader, data, width <= 4 ? LESSER(length, capacity) * width : 0);
  const char *last = out + capacity - sizeof "...." - sizeof "...";
  while (has_more(&stream) && out <= last) {
    uint32_t character = 0;
    for (size_t i = 0; i < width; i++) character |= (uint32_t)next_byte(&stream) << 8 * i;
    out = put_character(out, character);
  }
  if (has_more(&stream)) out = stpcpy(out, "...");
  *out = 0;
}

/* Each of the three decoders gives the line of the instruction at `offset` bytes, or 0. */

/* Pairs of steps, in bytes and in lines, to where a line starts. */
static int64_t line_in_3_9(struct stream *table, int64_t line, int64_t offset) {
  for (int64_t start = 0; has_more(table) && (start += next_byte(table)) <= offset;)
    line += (int8_t)next_byte(table);
  return line;
}

/* Pairs of a range's length and its step in lines. */
static int64_t line_in_3_10(struct stream *table, int64_t line, int64_t offset) {
  for (int64_t end = 0; has_more(table);) {
    end += next_byte(table);
    int8_t step = (int8_t)next_byte(table);
    if (step != INT8_MIN) line += step;
    if (end > offset) return step == INT8_MIN ? 0 : line;
  }
  return 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest bit. */
static int64_t next_signed(struct stream *table) {
  uint64_t value = 0;
  uint8_t byte = 64;
  for (int shift = 0; byte & 64 && shift < 36; shift += 6) {
    byte = next_byte(table);
    value |= (uint64_t)(byte & 63) << shift;
  }
  return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* An entry's first byte alone has the top bit set, and holds its form and its range's length. */
static int64_t line_from_3_11(struct stream *table, int64_t line, int64_t offset) {
  enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };
  for (int64_t end = 0; has_more(table);) {
    uint8_t first = next_byte(table);
    if (!(first & 128)) continue;
    int form = first >> 3 & 15;
    if (form == NO_COLUMNS || form == LONG) line += next_signed(table);
    if (form > SAME_LINE && form < NO_COLUMNS) line += form - SAME_LINE;
    end += (int64_t)2 * ((first & 7) + 1);
    if (end > offset) return form == NO_LINE ? 0 : line;
  }
  return 0;
}

/* In bytes; negative before the first instruction. */
static int64_t find_offset(struct python_reader *reader, const struct python_frame *frame) {
  const struct python_layout *layout = &python_layout;
  if (layout->minor <= 10) return (int64_t)(int32_t)frame->position * (layout->minor == 10 ? 2 : 1);
  uintptr_t start = frame->code + layout->code_bytecode;
  if (layout->code_copies) {
    uintptr_t copies = python_read_word(reader, frame->code + layout->code_copies);
    uint32_t copy = (uint32_t)read_int(reader, frame->address + layout->frame_copy);
    start = python_read_word(reader, copies + layout->copies_entries + copy * sizeof start);
  }
  return (int64_t)(frame->position - start);
}

static int32_t find_line(struct python_reader *reader, uintptr_t code, int64_t offset,
                         uintptr_t *table_bytes) {
  const struct python_layout *layout = &python_layout;
  int64_t line = read_int(reader, code + layout->code_first_line);
  uintptr_t lines = python_read_word(reader, code + layout->code_lines);
  *table_bytes = python_read_word(reader, lines + layout->bytes_size);
  struct stream table;
  open_stream(&table, reader, lines + layout->bytes_data,
              LESSER(*table_bytes, MAX_LINE_TABLE_BYTES));
  if (offset >= 0)
    line = (layout->minor == 9    ? line_in_3_9
            : layout->minor == 10 ? line_in_3_10
                                  : line_from_3_11)(&table, line, offset);
  return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

bool python_describe_frame(struct python_reader *reader, const struct python_frame *frame,
                           struct python_frame_details *details) {
  const struct python_layout *layout = &python_layout;
  uintptr_t code = frame->code;
  int owner = layout->frame_owner ? read_byte(reader, frame->address + layout->frame_owner) : 0;
  if (owner >= OWNED_BY_INTERPRETER || !code ||
      python_read_word(reader, code + layout->object_type) != (uintptr_t)python_api.code_type)
    return false;

  int64_t offset = find_offset(reader, frame);
  details->in_generator = owner == OWNED_BY_GENERATOR;
  details->first_traceable = 0;
  if (layout->code_first_traceable) {
    details->first_traceable = read_int(reader, code + layout->code_first_traceable);
    if (!details->in_generator && offset < (int64_t)2 * details->first_traceable) return false;
  }
  details->line = find_line(reader, code, offset, &details->line_table_bytes);
  python_read_text(reader, python_read_word(reader, code + layout->code_file), details->file,
                   sizeof details->file);
  python_read_text(reader, python_read_word(reader, code + layout->code_name), details->function,
                   sizeof details->function);
  return !reader->failed;
}
