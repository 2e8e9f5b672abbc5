/* References that only native code knows: those of PyTorch's tensors and autograd graphs, and
 * guesses at those in other libraries' blocks. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

/* A library may have been unloaded since the last look. */
void native_forget(void);

/* Visits the tensor or the storage that a Python object wraps. `body` follows its head. */
void native_unwrap(uintptr_t body, edge_visitor *visit);

/* For a tensor, a storage or a function. */
void native_each_edge(const struct node *node, edge_visitor *visit);
/* Its count of strong references; 0 if that cannot be read. */
uint32_t native_references(const struct node *node);
/* Whether a tensor holds a reference to its Python object. */
bool native_holds_wrapper(uintptr_t tensor);

/* Visits each word of a heap block that may be a pointer. Any of them may be stale. */
void native_each_word(uintptr_t block, edge_visitor *visit);
