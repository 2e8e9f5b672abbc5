/* Watches ggml's buffers and llama.cpp's decodes, where these are shared libraries. They call their
 * exports through the loader's tables, also from within, so attach.c points those at hooks.c. */
#pragma once

#include "engines/llama/watch/format.h"
#include "loader/dynamic.h"

void llama_notice_object(const struct link_map *object);

/* The rest is for this folder. */

/* ggml's own functions that are only called. */
#define GGML_EACH_QUERY(X)                              \
  X(size_t, ggml_nbytes, const void *)                  \
  X(int64_t, ggml_nelements, const void *)              \
  X(const char *, ggml_get_name, const void *)          \
  X(const char *, ggml_type_name, int)                  \
  X(void *, ggml_get_first_tensor, const void *)        \
  X(void *, ggml_get_next_tensor, const void *, void *) \
  X(const char *, ggml_backend_buffer_name, void *)     \
  X(void *, ggml_backend_buffer_get_base, void *)       \
  X(size_t, ggml_backend_buffer_get_size, void *)       \
  X(int, ggml_backend_buffer_get_usage, void *)         \
  X(bool, ggml_backend_buffer_is_host, void *)

#define GGML_MEMBER_(result, name, ...) result (*name)(__VA_ARGS__);
extern INTERNAL struct ggml_queries { GGML_EACH_QUERY(GGML_MEMBER_) } ggml;

struct llama_hook {
  const char *name;
  void *hook;
  /* It tells of buffers, so it is used only if all such can be. */
  bool is_for_buffers;
  bool is_called_within; /* and then the library that defines it must also import it */
  void *real;            /* NULL while there is none */
};
/* It ends with a NULL name. */
extern INTERNAL struct llama_hook llama_hooks[];

/* buffers.c. Call these inside a guard. A buffer is known by its handle. */
struct ggml_buffer {
  const void *handle;
  uintptr_t base;
  size_t bytes;
  const char *type;
  enum ggml_purpose purpose;
  bool is_borrowed; /* its memory is the program's own, such as a mapped file */
};
void ggml_add_buffer(const struct ggml_buffer *buffer);
void ggml_remove_buffer(const void *handle);
bool ggml_knows_buffer(const void *handle);
void ggml_set_buffer_type(const void *handle, const char *type);
void ggml_mark_weights(const void *handle);
/* `tensor->offset` is its address. */
void ggml_place_tensor(const void *handle, struct capture_ggml_tensors *tensor);

/* tensors.c. The first reads a tensor that has just been placed, outside a guard. */
void ggml_describe(const void *tensor, const void *buffer, struct capture_ggml_tensors *described);
void ggml_keep_tensor(struct capture_ggml_buffer *buffer,
                      const struct capture_ggml_tensors *tensor);
