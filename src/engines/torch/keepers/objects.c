/* Leads the search for keepers through PyTorch's tensors, storages and autograd graphs.
 *
 * Asking PyTorch would make objects, take locks and run hooks, so its memory is read instead. Each
 * C++ object is known by its run-time type, and only the first members of four classes are relied
 * on. */
#include <string.h>

#include "engines/cpython/keepers/walk/blocks.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/torch/watch/torch.h"
#include "features/keepers/format.h"

enum { MAX_BASES = 8, BLOCK_WORDS = 256 };

/* Words of a c10::intrusive_ptr_target, a TensorImpl and a StorageImpl. */
enum { COUNTS = 1, TENSOR_STORAGE = 2, TENSOR_AUTOGRAD = 3, STORAGE_DATA = 2 };
#define HAS_WRAPPER ((uint64_t)1 << 63)

enum cxx_class {
  CLASS_OTHER,
  CLASS_TENSOR,
  CLASS_STORAGE,
  CLASS_FUNCTION,
  CLASS_AUTOGRAD,
  CLASSES
};

static const char *const class_names[CLASSES] = {NULL, "N3c1010TensorImplE", "N3c1011StorageImplE",
                                                 "N5torch8autograd4NodeE",
                                                 "N5torch8autograd12AutogradMetaE"};

static const struct native_class tensors, saved_tensors, storages, functions;

static struct known_table {
  uintptr_t address;
  enum cxx_class kind;
} known_tables[256];

static void forget(void) { memset(known_tables, 0, sizeof known_tables); }

/* By the Itanium ABI, a std::type_info precedes the table of virtual functions. It holds a name and
 * then a base; or with several bases, flags and a count and then the first. */
static enum cxx_class class_of_table(uintptr_t table) {
  uintptr_t info = native_read_word(table - sizeof info), words[4];
  for (int depth = 0; info && depth < MAX_BASES; depth++) {
    char name[40];
    native_read(info, words, sizeof words);
    native_read(words[1], name, sizeof name);
    for (enum cxx_class kind = CLASS_OTHER + 1; kind < CLASSES; kind++)
      if (strncmp(name, class_names[kind], sizeof name) == 0) return kind;
    info = (uint32_t)words[2] <= 3 ? words[3] : words[2];
  }
  return CLASS_OTHER;
}

static enum cxx_class class_of(uintptr_t address) {
  if (!native_bytes(address)) return CLASS_OTHER;
  uintptr_t table = native_read_word(address);
  struct known_table *known = &known_tables[table / sizeof table % COUNT_OF(known_tables)];
  if (known->address != table) *known = (struct known_table){table, class_of_table(table)};
  return known->kind;
}

static void offer(edge_visitor *visit, uintptr_t address, const struct native_class *class) {
  visit((struct edge){address, native_kind(class)});
}

static void offer_block(edge_visitor *visit, uintptr_t address) {
  if (address) visit((struct edge){address, NODE_MEMORY});
}

/* AutogradMeta starts with a name, of one word or four, then the gradient and the function. A view
 * has its base further on. */
static void each_in_autograd(uintptr_t autograd, uintptr_t storage, edge_visitor *visit) {
  enum { MAX_WORDS = 48 };
  uintptr_t words[MAX_WORDS];
  size_t count = native_read_block(autograd, words, MAX_WORDS);
  size_t gradient = words[1] == autograd + 3 * sizeof *words ? 5 : 2;
  offer_block(visit, autograd);
  if (class_of(words[gradient]) == CLASS_TENSOR)
    visit((struct edge){words[gradient], native_kind(&tensors), LABEL_MEMBER, "grad"});
  if (class_of(words[gradient + 1]) == CLASS_FUNCTION)
    visit(
        (struct edge){words[gradient + 1], native_kind(&functions), LABEL_LAST, KEEPER_GRAPH_STEP});
  for (size_t i = gradient + 2; i < count; i++)
    if (class_of(words[i]) == CLASS_TENSOR &&
        native_read_word(words[i] + TENSOR_STORAGE * sizeof *words) == storage) {
      offer(visit, words[i], &tensors);
      return;
    }
}

static void each_in_any_tensor(uintptr_t tensor, bool is_saved, edge_visitor *visit) {
  uintptr_t words[32];
  size_t count = native_read_block(tensor, words, COUNT_OF(words));
  if (class_of(words[TENSOR_STORAGE]) == CLASS_STORAGE)
    offer(visit, words[TENSOR_STORAGE], &storages);
  if (is_saved) {
    offer_block(visit, words[TENSOR_AUTOGRAD]);
  } else if (class_of(words[TENSOR_AUTOGRAD]) == CLASS_AUTOGRAD) {
    each_in_autograd(words[TENSOR_AUTOGRAD], words[TENSOR_STORAGE], visit);
  }
  for (size_t i = TENSOR_AUTOGRAD + 1; i < count; i++)
    if (block_heap_bytes(words[i]) && block_heap_bytes(words[i]) <= sizeof words)
      native_guess(visit, words[i]);
}

static void each_in_tensor(uintptr_t tensor, edge_visitor *visit) {
  each_in_any_tensor(tensor, false, visit);
}

/* The graph of a tensor that a function has saved is reached through that function. */
static void each_in_saved_tensor(uintptr_t tensor, edge_visitor *visit) {
  each_in_any_tensor(tensor, true, visit);
}

/* Whether three words are a std::vector: its capacity is the size of the block at its start. */
static bool is_vector(const uintptr_t *words) {
  return words[0] < words[1] && words[1] <= words[2] &&
         block_heap_bytes(words[0]) == words[2] - words[0];
}

/* A stale pointer to a function would claim a whole graph, and one to a tensor only that tensor. So
 * functions are taken from the first vector alone, which is next_edges_. */
static void each_in_vector(const uintptr_t *vector, bool is_first, edge_visitor *visit) {
  uintptr_t words[BLOCK_WORDS];
  for (uintptr_t at = vector[0]; at < vector[1] && graph_spend(1); at += sizeof words) {
    size_t count = LESSER(vector[1] - at, sizeof words) / sizeof *words;
    native_read(at, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
      enum cxx_class kind = class_of(words[i]);
      if (kind == CLASS_FUNCTION && is_first) offer(visit, words[i], &functions);
      if (kind == CLASS_TENSOR) offer(visit, words[i], &saved_tensors);
    }
  }
}

static void each_in_function(uintptr_t function, edge_visitor *visit) {
  uintptr_t words[BLOCK_WORDS];
  size_t count = native_read_block(function, words, BLOCK_WORDS);
  bool is_first = true;
  for (size_t i = 1; i < count; i++) {
    size_t bytes = block_heap_bytes(words[i]);
    if (!bytes || bytes > sizeof words * 64) continue;
    enum cxx_class kind = class_of(words[i]);
    if (kind == CLASS_TENSOR) offer(visit, words[i], &saved_tensors);
    if (kind != CLASS_OTHER) continue;
    if (i + 2 < count && is_vector(words + i)) {
      each_in_vector(words + i, is_first, visit);
      is_first = false;
    }
    if (bytes <= sizeof words) native_guess(visit, words[i]);
  }
}

/* The data is followed by a deleter and its argument, which is the data if the storage owns it. */
static void each_in_storage(uintptr_t storage, edge_visitor *visit) {
  uintptr_t words[3];
  native_read(storage + STORAGE_DATA * sizeof *words, words, sizeof words);
  visit((struct edge){words[0], NODE_MEMORY,
                      .is_shared = words[0] != words[1] && words[0] != words[2]});
}

/* A function of an older version starts with a std::weak_ptr to itself, and its count is in that
 * pointer's control block. */
static uint32_t references(uintptr_t object) {
  uintptr_t words[3];
  native_read(object, words, sizeof words);
  if (words[1] == object) return (uint32_t)native_read_word(words[2] + sizeof *words);
  return (uint32_t)words[COUNTS];
}

static int64_t viewed_bytes(uintptr_t tensor) { return torch_view_of((const void *)tensor).bytes; }

static const struct native_class tensors = {each_in_tensor, references, viewed_bytes},
                                 saved_tensors = {each_in_saved_tensor, references},
                                 storages = {each_in_storage, references},
                                 functions = {each_in_function, references};

/* Older versions put a flag before the pointer. */
static struct edge unwrap(uintptr_t body) {
  for (size_t i = 0; i < 2 && torch_is_accepted(); i++) {
    uintptr_t address = ((const uintptr_t *)body)[i];
    enum cxx_class kind = class_of(address);
    if (kind == CLASS_TENSOR || kind == CLASS_STORAGE)
      return (struct edge){address, native_kind(kind == CLASS_TENSOR ? &tensors : &storages)};
  }
  return (struct edge){0};
}

/* Newer versions keep a tensor's Python object alive while native code uses the tensor. */
static bool holds_wrapper(uintptr_t object) {
  uint64_t counts = native_read_word(object + COUNTS * sizeof counts);
  return class_of(object) == CLASS_TENSOR && counts & HAS_WRAPPER && (uint32_t)counts > 1;
}

static const char *const wrapper_types[] = {"torch._C.TensorBase", "torch._C.StorageBase", NULL};

const struct native_engine torch_native_engine = {wrapper_types, unwrap, holds_wrapper, forget};
