/* Finds C++ classes in a stripped library, by the type information of the Itanium ABI, and replaces
 * their virtual methods. A table is known by the address that its objects hold. */
#pragma once

#include "loader/patch.h"

struct classes {
  struct patch_image image;
  uintptr_t one_base, many_bases; /* the first word of the type information of each kind */
};

struct class_table {
  void **methods; /* the two destructors, and then the others in the order of their declarations */
  const struct class_type *type;
  intptr_t offset; /* in the whole object, of the base that this table is for */
};

struct classes classes_of(const struct patch_image *image);

/* Moves on to the next table that has a method after its destructors. Start with a zeroed one. */
bool classes_next(const struct classes *classes, struct class_table *table);

/* `name` is mangled. */
bool classes_is(const struct class_table *table, const char *name);
/* Whether the table is for that class, or for one that is derived from it. */
bool classes_is_for(const struct classes *classes, const struct class_table *table,
                    const char *name);

/* Puts `hook` in a slot, and keeps what was there. `method` is the caller's number for it, below 8,
 * so that the hook need not know the slot. Returns false, and changes nothing, without room. */
bool classes_replace(void **methods, size_t slot, unsigned method, void *hook);
/* What the class of `object` had, for a hook that was called on it. It takes no lock. */
void *classes_original(const void *object, unsigned method);
