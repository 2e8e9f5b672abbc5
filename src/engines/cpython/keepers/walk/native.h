/* References that only native code knows. An engine says how to follow its own objects. In any
 * other library's blocks, a word that looks like a pointer is a guess. */
#pragma once

#include "engines/cpython/keepers/walk/engine.h"

/* What an engine may call. */

/* The kind of an edge that leads to an object of `class`. */
enum node_kind native_kind(const struct native_class *class);
/* These give zeros where there is no memory, or no safe way to read it. */
void native_read(uintptr_t from, void *to, size_t bytes);
uintptr_t native_read_word(uintptr_t from);
/* Reads an object in the heap, fills the rest of `words` with zeros, and returns how many it has.
 */
size_t native_read_block(uintptr_t object, uintptr_t *words, size_t capacity);
/* The size of an object in the heap, or 0 if none is there. */
size_t native_bytes(uintptr_t object);
/* Visits a word that may be a pointer, or a stale one. */
void native_guess(edge_visitor *visit, uintptr_t word);

/* What the walk calls. */

void native_forget(void);
/* Whether a read has failed since then, because the process could not read its own memory. */
bool native_was_blind(void);
/* For a node of a kind that native_kind has given. */
const struct native_class *native_class_of(const struct node *node);
/* Guesses with each word of a heap block. */
void native_each_word(uintptr_t block, edge_visitor *visit);
