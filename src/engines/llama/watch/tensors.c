/* Reads a tensor, and keeps the largest of each buffer. */
#include <string.h>

#include "engines/llama/watch/llama.h"

/* How ggml_tensor begins. No function gives its type or its shape. */
struct tensor_start {
  int type;
  const void *buffer;
  int64_t sizes[GGML_MAX_RANK]; /* innermost first */
};

void ggml_describe(const void *tensor, const void *buffer, struct capture_ggml_tensors *described) {
  const struct tensor_start *start = tensor;
  strncpy(described->name, ggml.ggml_get_name(tensor), sizeof described->name - 1);
  uint64_t elements = 1;
  for (size_t i = 0; i < GGML_MAX_RANK; i++) elements *= (uint64_t)start->sizes[i];
  if (start->buffer != buffer || elements != (uint64_t)ggml.ggml_nelements(tensor)) return;
  uint32_t rank = GGML_MAX_RANK;
  while (rank > 1 && start->sizes[rank - 1] == 1) rank--;
  for (size_t i = 0; i < rank; i++) described->sizes[i] = start->sizes[rank - 1 - i];
  described->rank = rank;
  strncpy(described->type, ggml.ggml_type_name(start->type), sizeof described->type - 1);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_KEPT(at, buffer)                               \
  for (struct capture_ggml_tensors *at = (buffer)->tensors; \
       (at) < (buffer)->tensors + GGML_KEPT_TENSORS; (at)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static size_t number_length(const char *text) { return strspn(text, "0123456789*"); }

/* If the names differ only in numbers, puts a "*" for those into `kept`. */
static bool join_names(char kept[64], const char *name) {
  char joined[64] = "", *end = joined;
  for (const char *at = kept; *at || *name;) {
    size_t one = number_length(at), other = number_length(name);
    if (one && other && (one != other || memcmp(at, name, one) != 0)) {
      *end++ = '*';
      at += one, name += other;
    } else if (*at == *name) {
      *end++ = *at++, name++;
    } else {
      return false;
    }
  }
  memcpy(kept, joined, sizeof joined);
  return true;
}

static bool join_equals(struct capture_ggml_buffer *buffer,
                        const struct capture_ggml_tensors *tensor) {
  EACH_KEPT(at, buffer) {
    if (at->bytes != tensor->bytes || memcmp(at->sizes, tensor->sizes, sizeof at->sizes) != 0 ||
        strcmp(at->type, tensor->type) != 0 || !join_names(at->name, tensor->name))
      continue;
    at->count++;
    return true;
  }
  return false;
}

static bool overlap(const struct capture_ggml_tensors *one,
                    const struct capture_ggml_tensors *other) {
  return one->bytes && one->offset < other->offset + (uint64_t)other->bytes &&
         other->offset < one->offset + (uint64_t)one->bytes;
}

/* The tensors of a graph take turns at the same addresses, so the largest stands for each. */
static bool clear_place(struct capture_ggml_buffer *buffer,
                        const struct capture_ggml_tensors *tensor) {
  EACH_KEPT(at, buffer) if (overlap(at, tensor) && at->bytes >= tensor->bytes) return false;
  EACH_KEPT(at, buffer) if (overlap(at, tensor)) at->bytes = 0;
  return true;
}

void ggml_keep_tensor(struct capture_ggml_buffer *buffer,
                      const struct capture_ggml_tensors *tensor) {
  if (buffer->purpose == GGML_COMPUTE ? !clear_place(buffer, tensor) : join_equals(buffer, tensor))
    return;
  struct capture_ggml_tensors *least = buffer->tensors;
  EACH_KEPT(at, buffer) if (at->bytes * at->count < least->bytes * least->count) least = at;
  if (tensor->bytes > least->bytes * least->count) *least = *tensor;
}
