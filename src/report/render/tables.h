/* The root of the field tables (report/model/fields.h). */
#pragma once

#include "report/model/fields.h"

extern const struct field_table report_table, report_process_table, report_sentence_table;

/* Calls `visit` for each field that has a key in the object of `table`: its own, those that are
 * inline, and those of the sections. `optional` is set for one whose inline struct may be absent.
 */
typedef void field_visitor(void *context, const struct field *field, bool optional);
void table_each_key(const struct field_table *table, field_visitor *visit, void *context);

/* Every table with a name, each once, before those that it holds. */
const struct field_table **tables_with_names(struct arena *arena, size_t *count);
