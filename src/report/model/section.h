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
  /* A line or two on the first screen: for each space that has a table there, of which one leads,
   * and then for the process. */
  void (*space_summary)(struct page *page, const struct report_process *process,
                        const struct report_space *space, bool leads);
  void (*process_summary)(struct page *page, const struct report_process *process);
  /* After the table of who held the space's peak. */
  void (*space_text)(struct page *page, const struct report_process *process,
                     const struct report_space *space);
  /* After the line that tells of the space's last failure. */
  void (*failure_text)(struct page *page, const struct report_space *space);
  /* After the spaces. */
  void (*process_text)(struct page *page, const struct report_process *process);
};

/* features/sections.c defines both. */
extern const struct report_section *const feature_sections[];
extern const size_t feature_section_count;
/* The core's own section, which takes its place among the features'. */
extern const struct report_section failure_section;

/* The features' sections and then the engines', or NULL past the last. */
const struct report_section *section_at(size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define SECTIONS_EACH(section)                                                        \
  for (size_t section##_index = 0; section_at(section##_index); section##_index++)    \
    for (const struct report_section *section = section_at(section##_index); section; \
         section = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#define SECTIONS_CALL(member, ...)                 \
  do {                                             \
    SECTIONS_EACH(each) {                          \
      if (each->member) each->member(__VA_ARGS__); \
    }                                              \
  } while (0)

/* What the section adds at a field of KIND_SECTIONS, or NULL. */
static inline const struct field_table *section_table(const struct report_section *section,
                                                      const struct field *field) {
  return *(const struct field_table *const *)((const char *)section + field->offset);
}
