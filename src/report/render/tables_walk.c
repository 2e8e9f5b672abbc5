/* Walks over the field tables themselves, for the page's labels and the reference. */
#include "report/model/section.h"
#include "report/render/tables.h"

static void each_key(const struct field_table *table, field_visitor *visit, void *context,
                     bool optional) {
  for (const struct field *at = table->fields; at < table->fields + table->field_count; at++) {
    if (at->kind == KIND_INLINE) {
      each_key(at->table, visit, context,
               optional || at->is_present || (at->is_pointer && !at->required));
    } else if (at->kind == KIND_SECTIONS) {
      SECTIONS_EACH(section)
        if (section_table(section, at))
          each_key(section_table(section, at), visit, context, optional);
    } else {
      visit(context, at, optional);
    }
  }
}

void table_each_key(const struct field_table *table, field_visitor *visit, void *context) {
  each_key(table, visit, context, false);
}

struct found {
  struct arena *arena;
  const struct field_table **tables;
  size_t count;
};

static void add_tables(void *context, const struct field *field, bool optional) {
  (void)optional;
  struct found *found = context;
  if (field->kind != KIND_OBJECT) return;
  for (size_t i = 0; i < found->count; i++)
    if (found->tables[i] == field->table) return;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers
  if (field->table->name) *ARENA_APPEND(found->arena, found->tables, found->count) = field->table;
  table_each_key(field->table, add_tables, found);
}

const struct field_table **tables_with_names(struct arena *arena, size_t *count) {
  struct found found = {arena};
  add_tables(&found, &(struct field){.kind = KIND_OBJECT, .table = &report_table}, false);
  *count = found.count;
  return found.tables;
}
