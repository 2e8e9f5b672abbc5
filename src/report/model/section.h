/* A feature's part of the report: how it is read from the capture, what it concludes, and what it
 * adds to the JSON and to the text. A member may be NULL. */
#pragma once

#include "report/model/analysis.h"

struct page;
struct reader;

struct report_section {
  /* Copies records into the model, once ops, spaces, timings and warnings are there. */
  void (*read)(struct reader *reader);
  /* Adds verdicts, advice and notes, once all sections are read and those before it analysed. */
  void (*analyse)(const struct analysis *analysis);
  /* The keys that it adds to each op, space and process: tables of those three structs. */
  const struct field_table *op_fields, *space_fields, *process_fields;
  const struct field_table *report_fields; /* and to the whole document */
  /* What the title says in place of the process's state, or NULL. */
  const char *(*ending_phrase)(struct arena *arena, const struct report_process *process);
  /* Under the title. */
  void (*title_text)(struct page *page, const struct report_process *process);
  /* After the table of who held the space's peak. */
  void (*space_text)(struct page *page, const struct report_process *process,
                     const struct report_space *space);
  /* The first screen sums that text up, so the library's own report leaves it out. */
  bool is_on_screen;
  /* After the line that tells of the space's last failure. */
  void (*failure_text)(struct page *page, const struct report_space *space);
  /* After the spaces. */
  void (*process_text)(struct page *page, const struct report_process *process);
};

/* features/sections.c defines it. It ends with NULL. */
extern const struct report_section *const sections[];
/* The core's own section, which takes its place among the features'. */
extern const struct report_section failure_section;

#define SECTIONS_CALL(member, ...)                                     \
  do {                                                                 \
    for (size_t each = 0; sections[each]; each++)                      \
      if (sections[each]->member) sections[each]->member(__VA_ARGS__); \
  } while (0)

/* What the section adds at a field of KIND_SECTIONS, or NULL. */
static inline const struct field_table *section_table(const struct report_section *section,
                                                      const struct field *field) {
  return *(const struct field_table *const *)((const char *)section + field->offset);
}
