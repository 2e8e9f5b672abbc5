/* Changes the pointers that the loader has written into an object: its imports and its tables of
 * functions. Unlike an exported hook, this leaves no symbol for any other program to find.
 *
 * Call these outside a guard, while the object is being initialised, when no thread runs its code.
 */
#pragma once

#include "loader/dynamic.h"

struct patch_image {
  const struct link_map *object;
  uintptr_t sealed_start, sealed_end; /* what the loader made read-only after relocating it */
  uintptr_t code_start, code_end;
};

struct patch_image patch_image_of(const struct link_map *object);

static inline bool patch_is_sealed(const struct patch_image *image, uintptr_t address) {
  return address >= image->sealed_start && address < image->sealed_end;
}

static inline bool patch_is_code(const struct patch_image *image, uintptr_t address) {
  return address >= image->code_start && address < image->code_end;
}

/* Put around the writes. The first returns false if the kernel refuses. */
bool patch_unseal(const struct patch_image *image);
void patch_seal(const struct patch_image *image);

/* A word that the loader fills with the address of a symbol. */
struct patch_import {
  const char *name;
  const ElfW(Sym) * symbol;
  void **slot;
  bool is_for_calls; /* it lies in the global offset table, and not in the object's own data */
};

void patch_each_import(const struct link_map *object,
                       void (*visit)(struct patch_import import, void *context), void *context);

/* Points each import at what `choose` gives for it, unless that is NULL. An object with nothing to
 * change is not unsealed. Returns false if the kernel refused. Each write is atomic, so this one
 * may be called while other threads run the object's code. */
bool patch_redirect(const struct link_map *object,
                    void *(*choose)(const struct link_map *object, struct patch_import import));
