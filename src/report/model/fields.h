/* Field tables: one for each struct of the report. They drive the JSON writer
 * (report/render/json.c), the JSON reader (cli/load/json_fields.c), the page's labels and
 * docs/reference/json.md.
 *
 * Keys are written in the order of their table. A key that a saved report lacks reads as not
 * measured: null, or else false or an empty list. Released keys never change. */
#pragma once

#include "base/arena.h"

struct report_process;

#define REPORT_UNMEASURED (-1) /* a figure that JSON shows as null */

enum field_kind {
  KIND_COUNT,    /* int64_t or size_t; null if negative */
  KIND_REAL,     /* double; null if negative */
  KIND_FLAG,     /* bool */
  KIND_TEXT,     /* const char *, valid UTF-8; null if NULL */
  KIND_WORD,     /* an enum, written as one of `words` */
  KIND_WORD_SET, /* a uint32_t with a bit for each of `words`, written as a list */
  KIND_OBJECT,   /* a struct that `table` describes */
  KIND_INLINE,   /* the same, but its keys join those of the object around it */
  KIND_SECTIONS, /* the keys that sections add here (report/model/section.h) */
};

struct field {
  const char *key;
  const char *help;  /* for the reference: whole sentences, in Markdown */
  const char *label; /* for the page, if it shows the field */
  union {
    const struct field_table *table;
    const char *const *words; /* a word that is NULL is written as null */
    /* Each gives the value to write, in place of the member. `owner` is the struct of the table. */
    int64_t (*count_of)(const void *owner, const struct report_process *process);
    double (*real_of)(const void *owner);
    const char *(*text_of)(const void *owner);
  };
  /* If this says no, the value is null. */
  bool (*is_present)(const void *owner);
  uint16_t offset;
  uint16_t length_offset; /* of a list's size_t */
  uint8_t kind;           /* of the value, or of each item of a list */
  uint8_t word_count;
  bool is_list : 1;
  bool is_pointer : 1;      /* to the struct. If it is NULL, an object is null */
  bool is_derived : 1;      /* it has no member, so it is not read back */
  bool required : 1;        /* never null; a saved report without it is refused */
  bool zero_if_missing : 1; /* a count that is never null */
  bool is_parallel : 1;     /* a list that shares the length of an earlier one. Saved with another
                               length, it reads as missing */
  bool omit_if_absent : 1;  /* where is_present says no, the key is left out */
  bool nullable : 1;        /* a list that is null, and not empty, while its pointer is NULL */
};

struct field_table {
  /* A table without a name is documented where it is used. */
  const char *name, *help;
  const struct field *fields;
  size_t field_count, struct_bytes;
  /* Completes a struct that was read from JSON, and checks its fields against each other. Returns
   * NULL, or what the object should be: "a stack with frames". */
  const char *(*finish)(struct arena *arena, void *owner);
  /* Stands in for the struct where FIELD_INLINE_POINTER finds NULL. With it, that field only
   * reads into a struct that an earlier field has made. Without it, the keys are left out. */
  const void *stand_in;
  bool is_bare; /* its one field is a list, which is written in place of the object */
};

/* In all of these, `type` is a struct's tag. The last argument is the help or, for FIELD_TABLE, the
 * array of fields. More members may follow it: `.required = true`. */
#define FIELD_TABLE(type, name_, help_, ...)                                    \
  {                                                                             \
    .name = (name_), .help = (help_), .struct_bytes = sizeof(struct type),      \
    .field_count = COUNT_OF(FIELD_FIRST(__VA_ARGS__, 0)), .fields = __VA_ARGS__ \
  }
#define FIELD_FIRST(first, ...) first
#define FIELD_MEMBER(type, member) (((struct type *)0)->member)
#define FIELD_AT(key_, type, member, kind_) \
  .key = (key_), .offset = offsetof(struct type, member), .kind = (kind_)
#define FIELD_LENGTH(type, length)                                              \
  .is_list = true, .length_offset = _Generic(FIELD_MEMBER(type, length), size_t \
                                             : offsetof(struct type, length))

/* A number, a flag or a text. The member's C type decides which. */
// clang-format off
#define FIELD_KIND_OF(value) \
  _Generic(value, int64_t: KIND_COUNT, size_t: KIND_COUNT, double: KIND_REAL, bool: KIND_FLAG, \
           const char *: KIND_TEXT)
// clang-format on
#define FIELD(type, member, ...) FIELD_AS(#member, type, member, __VA_ARGS__)
#define FIELD_AS(key, type, member, ...) \
  { FIELD_AT(key, type, member, FIELD_KIND_OF(FIELD_MEMBER(type, member))), .help = __VA_ARGS__ }
/* A value that is only computed: give it .count_of, .real_of or .text_of. */
#define FIELD_DERIVED(key_, kind_, ...) \
  { .key = (key_), .kind = (kind_), .is_derived = true, .help = __VA_ARGS__ }

/* Unless it is required, a word that is missing or unknown reads as 0. */
#define FIELD_WORD(type, member, words_, ...)                                   \
  {                                                                             \
    FIELD_AT(#member, type, member, KIND_WORD),                                 \
        FIELD_SPELLING(FIELD_MEMBER(type, member), words_), .help = __VA_ARGS__ \
  }
#define FIELD_WORD_SET(type, member, words_, ...)                               \
  {                                                                             \
    FIELD_AT(#member, type, member, KIND_WORD_SET),                             \
        FIELD_SPELLING(FIELD_MEMBER(type, member), words_), .help = __VA_ARGS__ \
  }
/* It compiles only for a uint32_t, or for an enum without negative values. */
#define FIELD_SPELLING(value, words_) \
  .words = (words_), .word_count = _Generic(value, uint32_t : COUNT_OF(words_))

/* Lists of structs, of texts, of counts and of enums. */
#define FIELD_LIST(key, type, items, length, table_, ...)                                    \
  {                                                                                          \
    FIELD_AT(key, type, items, KIND_OBJECT), FIELD_LENGTH(type, length), .table = &(table_), \
                                                                         .help = __VA_ARGS__ \
  }
#define FIELD_TEXTS(key, type, items, length, ...) \
  { FIELD_AT(key, type, items, KIND_TEXT), FIELD_LENGTH(type, length), .help = __VA_ARGS__ }
#define FIELD_COUNTS(key, type, items, length, ...) \
  { FIELD_AT(key, type, items, KIND_COUNT), FIELD_LENGTH(type, length), .help = __VA_ARGS__ }
#define FIELD_WORDS(key, type, items, length, words_, ...)                      \
  {                                                                             \
    FIELD_AT(key, type, items, KIND_WORD), FIELD_LENGTH(type, length),          \
        FIELD_SPELLING(*FIELD_MEMBER(type, items), words_), .help = __VA_ARGS__ \
  }

/* An object: behind a pointer, embedded, or made of more members of the same struct. */
#define FIELD_OBJECT(key, type, member, table_, ...)                                  \
  {                                                                                   \
    FIELD_AT(key, type, member, KIND_OBJECT), .is_pointer = true, .table = &(table_), \
                                              .help = __VA_ARGS__                     \
  }
#define FIELD_PART(key, type, member, table_, ...) \
  { FIELD_AT(key, type, member, KIND_OBJECT), .table = &(table_), .help = __VA_ARGS__ }
#define FIELD_GROUP(key_, table_, ...) \
  { .key = (key_), .kind = KIND_OBJECT, .table = &(table_), .help = __VA_ARGS__ }

/* The same three, with their keys in the object around them. They have no help, so the last
 * argument is the table. One that may be absent is known by its first key. */
#define FIELD_INLINE_POINTER(type, member, ...) \
  { FIELD_AT(NULL, type, member, KIND_INLINE), .is_pointer = true, .table = &__VA_ARGS__ }
#define FIELD_INLINE(type, member, ...) \
  { FIELD_AT(NULL, type, member, KIND_INLINE), .table = &__VA_ARGS__ }
#define FIELD_INLINE_GROUP(...) \
  { .kind = KIND_INLINE, .table = &__VA_ARGS__ }

/* The keys of a struct report_path, and those that name a struct report_op. */
extern const struct field_table report_path_table, report_op_name_table;
#define FIELD_PATH(type, member) FIELD_INLINE(type, member, report_path_table)
/* The member `library` that goes with a path. */
#define FIELD_LIBRARY(type) FIELD(type, library, "The calling library, if `path` is empty.")

/* The bytes of one item of a list. */
static inline size_t field_item_bytes(const struct field *field) {
  if (field->kind == KIND_OBJECT) return field->table->struct_bytes;
  if (field->kind == KIND_WORD) return sizeof(uint32_t);
  return field->kind == KIND_TEXT ? sizeof(const char *) : sizeof(int64_t);
}
