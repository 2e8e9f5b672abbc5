/* Makes each node a tag while its kernel computes. A node's name is a path, as exporters write it:
 * "/encoder/layer.0/attention/Add" is the operator Add of the layer encoder.layer.0.attention. A
 * node with a plain name, such as "conv1", is a layer by itself. */
#include <string.h>

#include "base/utf8.h"
#include "engines/onnxruntime/watch/methods.h"
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "facts/facts.h"
#include "loader/objects.h"
#include "record/blocks/block_map.h"
#include "record/ledger/notes.h"
#include "record/threads/guard.h"

/* `Status Compute(OpKernelContext *)` is the first method after the destructors. Only on x86-64 is
 * the place for its result an ordinary argument. */
enum { COMPUTE_SLOT = 2 };
typedef void *compute_function(void *status, void *kernel, void *context);

/* A private layout is read here, so a pointer is followed only to a live block of the heap. */
static size_t block_bytes(const void *start) { return block_map_get((uintptr_t)start).bytes; }

struct text {
  const char *start; /* NULL if these words are no std::string */
  size_t length;
  size_t words;
};

/* libstdc++ has two kinds of string. The newer holds its length, and short texts too. The older is
 * one pointer, to a text that follows its length, its capacity and a count. */
static struct text read_string(const char *const *string) {
  enum { NEW_WORDS = 4, OLD_HEADER_BYTES = 3 * sizeof(size_t) };
  const char *start = string[0];
  size_t length = (size_t)string[1];
  size_t room = start == (const char *)(string + 2) ? 2 * sizeof start : block_bytes(start);
  if (length < room && !start[length]) return (struct text){start, length, NEW_WORDS};
  const size_t *header = (const size_t *)((uintptr_t)start - OLD_HEADER_BYTES);
  room = block_bytes(header);
  if (room > OLD_HEADER_BYTES && *header < room - OLD_HEADER_BYTES && !start[*header])
    return (struct text){start, *header, 1};
  /* All empty strings of that kind share one in a library's data. */
  return (struct text){symbols_object_at(start) ? "" : NULL, 0, 1};
}

/* A kernel holds its OpKernelInfo, or a pointer to it. That begins with a pointer into itself, and
 * then has its Node, which begins with an index, a name and the type of its operator. */
static bool read_node(const void *const *kernel, struct text *name, struct text *type) {
  enum { NODE_BYTES = 128 };
  const void *const *info = kernel + 1;
  if ((uintptr_t)*info - (uintptr_t)kernel >= block_bytes(kernel)) {
    info = *info;
    size_t bytes = block_bytes(info);
    if (bytes < 2 * sizeof *info || (uintptr_t)*info - (uintptr_t)info >= bytes) return false;
  }
  const char *const *node = info[1];
  if (block_bytes(node) < NODE_BYTES) return false;
  *name = read_string(node + 1);
  *type = read_string(node + 1 + name->words);
  return name->start && type->length;
}

/* Joins the folders of `path` with dots, as PyTorch names its layers. Its exporter repeats the name
 * of a list in those of its members, as in "/layer1/layer1.0/conv1". */
static void join_layer(const char *path, const char *end, char layer[CAPTURE_MAX_NAME + 1]) {
  size_t length = 0, last = 0;
  for (const char *stop; path < end; path = stop + 1) {
    stop = memchr(path, '/', (size_t)(end - path));
    size_t part = (size_t)(stop - path), known = length - last;
    if (known && known < part && path[known] == '.' && memcmp(path, layer + last, known) == 0) {
      length = last;
    } else if (length && part && length < CAPTURE_MAX_NAME) {
      layer[length++] = '.';
    }
    if (part) last = length;
    if (part > CAPTURE_MAX_NAME - length) part = utf8_cut(path, CAPTURE_MAX_NAME - length);
    memcpy(layer + length, path, part);
    length += part;
  }
  layer[length] = 0;
}

/* The layer's key is the number after `key`. Nodes that lie in no layer share one called "graph".
 */
static void begin_tags(struct thread *thread, struct text name, struct text type, uintptr_t key) {
  char part[CAPTURE_MAX_NAME + 1];
  const char *end = name.start + name.length;
  while (end > name.start && end[-1] == '/') end--; /* some fused nodes end with one */
  const char *last = end;
  while (last > name.start && last[-1] != '/') last--;
  join_layer(name.start, last, part);
  const char *layer = part;
  if (last == name.start) {
    if (strcmp(name.start, type.start) != 0) layer = name.start;
    last = type.start;
    end = last + type.length;
  }
  facts_begin_tag(thread, TAG_LAYER, 0, *layer ? layer : "graph", key + 1);
  size_t length = utf8_cut(last, LESSER((size_t)(end - last), CAPTURE_MAX_NAME));
  memcpy(part, last, length);
  part[length] = 0;
  facts_begin_tag(thread, TAG_OPERATOR, 0, part, key);
}

void ort_close_nodes(struct thread *thread, uintptr_t frame) {
  while (ort_local.node_count && ort_local.nodes[ort_local.node_count - 1] <= frame) {
    uintptr_t key = ort_local.nodes[--ort_local.node_count];
    ort_settle_request(thread);
    facts_end_tag(thread, key);
    facts_end_tag(thread, key + 1);
  }
}

static void begin_node(struct thread *thread, const void *kernel, uintptr_t frame) {
  ort_close_nodes(thread, frame);
  ort_local.awaits_first_node = false;
  if (ort_local.node_count == ORT_MAX_OPEN_NODES) return;
  struct text name, type;
  if (UNLIKELY(!read_node(kernel, &name, &type))) {
    static bool has_warned;
    if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
      notes_warn("operators_unnamed",
                 "Some of ONNX Runtime's nodes are not named: memspy could not read their names.");
    name = type = (struct text){"node", strlen("node")};
  }
  begin_tags(thread, name, type, frame);
  ort_local.nodes[ort_local.node_count++] = frame;
}

/* Kernels also run while a session is made, to fold constants. Their results are weights. */
static void *compute(void *status, void *kernel, void *context) {
  compute_function *original = methods_original(kernel, ORT_COMPUTE);
  if (ort_local.load_count) return original(status, kernel, context);
  uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
  GUARDED(guard) begin_node(guard.thread, kernel, frame);
  void *result = original(status, kernel, context);
  GUARDED(guard) ort_close_nodes(guard.thread, frame);
  return result;
}

bool ort_watch_kernel(void **table) {
#ifndef __x86_64__
  return false;
#endif
  return methods_replace(table, COMPUTE_SLOT, ORT_COMPUTE, compute);
}
