/* Prints docs/reference/json.md from the field tables. `ninja json-reference` rewrites that page,
 * and a test compares it. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/render/tables.h"

static const char introduction[] =
    "# The JSON report\n\n"
    "`memspy report --json` prints it, and `MEMSPY_REPORT=NAME.json` saves it at exit.\n"
    "[Getting started](../start.md#the-words) explains the terms.\n\n"
    "- Later releases add keys and change none. Every command reads the reports of earlier ones.\n"
    "- A figure that was not measured is `null`. So is one that an earlier report lacks.\n"
    "- Bytes and nanoseconds are integers. Times count from the start of the process, unless their "
    "key says `unix`.\n"
    "- Ratios lie in 0..1, and are 0 when there is nothing to divide by.\n\n"
    "This page is generated from the field tables by `ninja -C build json-reference`.\n";

static void print_link(const char *name) {
  printf("[%s](#", name);
  for (; *name; name++) putchar(*name == ' ' ? '-' : tolower((unsigned char)*name));
  putchar(')');
}

static void print_words(const struct field *field) {
  const char *joiner = "";
  for (size_t i = 0; i < field->word_count; i++) {
    if (!field->words[i]) continue;
    printf("%s`%s`", joiner, field->words[i]);
    joiner = ", ";
  }
}

static bool may_be_null(const struct field *field) {
  if (field->is_present || field->nullable) return true;
  if (field->is_list || field->required || field->zero_if_missing) return false;
  if (field->kind == KIND_OBJECT) return field->is_pointer;
  if (field->kind == KIND_WORD) return !field->words[0];
  return field->kind != KIND_FLAG && field->kind != KIND_WORD_SET;
}

static void print_type(const struct field *field, bool optional) {
  static const char *const names[] = {[KIND_COUNT] = "integer",
                                      [KIND_REAL] = "number",
                                      [KIND_FLAG] = "boolean",
                                      [KIND_TEXT] = "string",
                                      [KIND_OBJECT] = "object"};
  if (field->is_list || field->kind == KIND_WORD_SET) printf("list of ");
  if (field->kind == KIND_WORD || field->kind == KIND_WORD_SET) {
    print_words(field);
  } else if (field->kind == KIND_OBJECT && field->table->is_bare) {
    print_type(field->table->fields, false);
  } else if (field->kind == KIND_OBJECT && field->table->name) {
    print_link(field->table->name);
  } else {
    printf("%s", names[field->kind]);
  }
  if (optional || may_be_null(field)) printf(", or null");
}

/* The keys of a table without a name follow the key that holds it, under a prefix. */
static void print_row(void *prefix, const struct field *field, bool optional) {
  printf("| `%s%s` | ", (const char *)prefix, field->key);
  print_type(field, optional);
  printf(" | %s |\n", field->help);
  if (field->kind != KIND_OBJECT || field->table->name || field->table->is_bare) return;
  char inner[256];
  (void)snprintf(inner, sizeof inner, "%s%s%s.", (const char *)prefix, field->key,
                 field->is_list ? "[]" : "");
  table_each_key(field->table, print_row, inner);
}

static void out_of_memory(struct arena *arena) {
  (void)arena;
  abort();
}

int main(void) {
  size_t count;
  const struct field_table **tables =
      tables_with_names(&(struct arena){.exhausted = out_of_memory}, &count);
  printf("%s", introduction);
  for (size_t i = 0; i < count; i++) {
    printf("\n## %s\n\n%s\n\n| Key | Type | Meaning |\n|---|---|---|\n", tables[i]->name,
           tables[i]->help);
    table_each_key(tables[i], print_row, "");
  }
  return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
