#include "loader/classes.h"

#include <string.h>

struct class_type {
  uintptr_t kind;
  const char *name;
  union {
    const struct class_type *base;
    struct {
      uint32_t flags, base_count;
    };
  };
  struct class_base {
    const struct class_type *type;
    intptr_t offset_and_flags;
  } bases[];
};

enum { BASE_IS_VIRTUAL = 1, BASE_OFFSET_SHIFT = 8, MAX_BASE_OFFSET = 1 << 16 };

static void note_kind(struct patch_import import, void *context) {
  struct classes *classes = context;
  if (import.is_for_calls) return;
  if (!classes->one_base && strcmp(import.name, "_ZTVN10__cxxabiv120__si_class_type_infoE") == 0)
    classes->one_base = (uintptr_t)*import.slot;
  if (!classes->many_bases && strcmp(import.name, "_ZTVN10__cxxabiv121__vmi_class_type_infoE") == 0)
    classes->many_bases = (uintptr_t)*import.slot;
}

struct classes classes_of(const struct patch_image *image) {
  struct classes classes = {*image};
  patch_each_import(image->object, note_kind, &classes);
  return classes;
}

static bool has_bases(const struct classes *classes, uintptr_t type) {
  if (type % sizeof type || !patch_is_sealed(&classes->image, type)) return false;
  uintptr_t kind = ((const struct class_type *)type)->kind;
  return kind && (kind == classes->one_base || kind == classes->many_bases);
}

/* Two words come before a table: its offset, negated, and its type. The scan reads the padding that
 * a sanitizer puts between tables. */
__attribute__((no_sanitize("address"))) bool classes_next(const struct classes *classes,
                                                          struct class_table *table) {
  const struct patch_image *image = &classes->image;
  if (!image->sealed_end) return false;
  void **first = (void **)ROUND_UP(image->sealed_start, sizeof(void *)) + 2;
  for (void **at = table->methods ? table->methods + 1 : first;
       (uintptr_t)(at + 3) <= image->sealed_end; at++) {
    uintptr_t offset = -(uintptr_t)at[-2];
    if (offset >= MAX_BASE_OFFSET || !has_bases(classes, (uintptr_t)at[-1]) ||
        !patch_is_code(image, (uintptr_t)at[1]) || !patch_is_code(image, (uintptr_t)at[2]))
      continue;
    *table = (struct class_table){at, at[-1], (intptr_t)offset};
    return true;
  }
  return false;
}

bool classes_is(const struct class_table *table, const char *name) {
  return !table->offset && strcmp(table->type->name, name) == 0;
}

static bool has_at(const struct classes *classes, const struct class_type *type, intptr_t offset,
                   const char *name) {
  if (!offset && strcmp(type->name, name) == 0) return true;
  if (type->kind == classes->one_base) return has_at(classes, type->base, offset, name);
  for (size_t i = 0; type->kind == classes->many_bases && i < type->base_count; i++) {
    const struct class_base *base = &type->bases[i];
    intptr_t rest = offset - (base->offset_and_flags >> BASE_OFFSET_SHIFT);
    if (!(base->offset_and_flags & BASE_IS_VIRTUAL) && has_at(classes, base->type, rest, name))
      return true;
  }
  return false;
}

bool classes_is_for(const struct classes *classes, const struct class_table *table,
                    const char *name) {
  return has_at(classes, table->type, table->offset, name);
}
