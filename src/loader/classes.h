/* Finds the virtual tables of C++ classes in a stripped library, by the type information of the
 * Itanium ABI. */
#pragma once

#include "loader/patch.h"

struct classes {
  struct patch_image image;
  uintptr_t one_base, many_bases; /* the first word of the type information of each kind */
};

struct class_table {
  void **methods; /* in the order of their declarations. A destructor takes two slots. */
  const struct class_type *type;
  intptr_t offset; /* in the whole object, of the base that this table is for */
};

struct classes classes_of(const struct patch_image *image);

/* Moves on to the next table whose second and third slots are code. Start with a zeroed one. */
bool classes_next(const struct classes *classes, struct class_table *table);

/* `name` is mangled. */
bool classes_is(const struct class_table *table, const char *name);
/* Whether the table is for that class, or for one that is derived from it. */
bool classes_is_for(const struct classes *classes, const struct class_table *table,
                    const char *name);
