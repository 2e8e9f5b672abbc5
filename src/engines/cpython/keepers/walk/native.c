/* Asking PyTorch would make objects, take locks and run hooks, so its memory is read instead. Each
 * C++ object is known by its run-time type, and only the first members of four classes are relied
 * on. Native threads go on running, so every read is checked. */
#include "engines/cpython/keepers/walk/native.h"

#include <string.h>

#include "engines/cpython/keepers/walk/blocks.h"
#include "engines/cpython/keepers/walk/types.h"
#include "engines/torch/watch/torch.h"
#include "features/keepers/format.h"
#include "guest/proc/own_memory.h"

enum { READ_WORK = 32, MAX_BASES = 8, BLOCK_WORDS = 256, PIECES = 64, PIECE_BYTES = 4096 };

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

static struct known_table {
  uintptr_t address;
  enum cxx_class kind;
} known_tables[256];

/* A checked read takes system calls, and a graph's blocks lie close together. */
static uintptr_t piece_starts[PIECES];
static char pieces[PIECES][PIECE_BYTES];

void native_forget(void) {
  memset(known_tables, 0, sizeof known_tables);
  memset(piece_starts, 0xFF, sizeof piece_starts);
}

static const char *piece_at(uintptr_t start) {
  size_t at = start / PIECE_BYTES % PIECES;
  if (piece_starts[at] != start) {
    graph_spend(READ_WORK);
    piece_starts[at] = start;
    if (!own_memory_copy(start, pieces[at], PIECE_BYTES)) memset(pieces[at], 0, PIECE_BYTES);
  }
  return pieces[at];
}

/* Gives zeros where there is no memory, or no safe way to read it. */
static void fetch(uintptr_t from, void *to, size_t bytes) {
  for (size_t done = 0, part; done < bytes; done += part) {
    size_t offset = (from + done) % PIECE_BYTES;
    part = LESSER(bytes - done, PIECE_BYTES - offset);
    memcpy((char *)to + done, piece_at(from + done - offset) + offset, part);
  }
}

static uintptr_t fetch_word(uintptr_t from) {
  uintptr_t word;
  fetch(from, &word, sizeof word);
  return word;
}

/* By the Itanium ABI, a std::type_info precedes the table of virtual functions. It holds a name and
 * then a base; or with several bases, flags and a count and then the first. */
static enum cxx_class class_of_table(uintptr_t table) {
  uintptr_t info = fetch_word(table - sizeof info), words[4];
  for (int depth = 0; info && depth < MAX_BASES; depth++) {
    char name[40];
    fetch(info, words, sizeof words);
    fetch(words[1], name, sizeof name);
    for (enum cxx_class kind = CLASS_OTHER + 1; kind < CLASSES; kind++)
      if (strncmp(name, class_names[kind], sizeof name) == 0) return kind;
    info = (uint32_t)words[2] <= 3 ? words[3] : words[2];
  }
  return CLASS_OTHER;
}

/* std::make_shared puts two words before its object. */
static size_t bytes_from(uintptr_t address) {
  size_t header = 2 * sizeof(void *), bytes = block_heap_bytes(address);
  if (!bytes) bytes = block_heap_bytes(address - header);
  return bytes;
}

static enum cxx_class class_of(uintptr_t address) {
  if (!bytes_from(address)) return CLASS_OTHER;
  uintptr_t table = fetch_word(address);
  struct known_table *known = &known_tables[table / sizeof table % COUNT_OF(known_tables)];
  if (known->address != table) *known = (struct known_table){table, class_of_table(table)};
  return known->kind;
}

static size_t fetch_block(uintptr_t address, uintptr_t *words, size_t capacity) {
  size_t count = LESSER(bytes_from(address) / sizeof *words, capacity);
  memset(words, 0, capacity * sizeof *words);
  fetch(address, words, count * sizeof *words);
  return count;
}

static void offer(edge_visitor *visit, uintptr_t address, enum node_kind kind) {
  if (address) visit((struct edge){address, kind});
}

static void guess(edge_visitor *visit, uintptr_t address) {
  if (address) visit((struct edge){address, NODE_MEMORY, .is_shared = true});
}

/* Older versions put a flag before the pointer. */
void native_unwrap(uintptr_t body, edge_visitor *visit) {
  for (size_t i = 0; i < 2 && torch_is_accepted(); i++) {
    uintptr_t address = word_at(body + i * sizeof address);
    enum cxx_class kind = class_of(address);
    if (kind != CLASS_TENSOR && kind != CLASS_STORAGE) continue;
    offer(visit, address, kind == CLASS_TENSOR ? NODE_TENSOR : NODE_STORAGE);
    return;
  }
}

/* AutogradMeta starts with a name, of one word or four, then the gradient and the function. A view
 * has its base further on. */
static void each_in_autograd(uintptr_t autograd, uintptr_t storage, edge_visitor *visit) {
  enum { MAX_WORDS = 48 };
  uintptr_t words[MAX_WORDS];
  size_t count = fetch_block(autograd, words, MAX_WORDS);
  size_t gradient = words[1] == autograd + 3 * sizeof *words ? 5 : 2;
  offer(visit, autograd, NODE_MEMORY);
  if (class_of(words[gradient]) == CLASS_TENSOR)
    visit((struct edge){words[gradient], NODE_TENSOR, LABEL_MEMBER, "grad"});
  if (class_of(words[gradient + 1]) == CLASS_FUNCTION)
    visit((struct edge){words[gradient + 1], NODE_FUNCTION, LABEL_LAST, KEEPER_GRAPH_STEP});
  for (size_t i = gradient + 2; i < count; i++)
    if (class_of(words[i]) == CLASS_TENSOR &&
        fetch_word(words[i] + TENSOR_STORAGE * sizeof *words) == storage) {
      offer(visit, words[i], NODE_TENSOR);
      return;
    }
}

static void each_in_tensor(uintptr_t tensor, bool is_saved, edge_visitor *visit) {
  uintptr_t words[32];
  size_t count = fetch_block(tensor, words, COUNT_OF(words));
  if (class_of(words[TENSOR_STORAGE]) == CLASS_STORAGE)
    offer(visit, words[TENSOR_STORAGE], NODE_STORAGE);
  if (is_saved) {
    offer(visit, words[TENSOR_AUTOGRAD], NODE_MEMORY);
  } else if (class_of(words[TENSOR_AUTOGRAD]) == CLASS_AUTOGRAD) {
    each_in_autograd(words[TENSOR_AUTOGRAD], words[TENSOR_STORAGE], visit);
  }
  for (size_t i = TENSOR_AUTOGRAD + 1; i < count; i++)
    if (block_heap_bytes(words[i]) && block_heap_bytes(words[i]) <= sizeof words)
      guess(visit, words[i]);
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
    fetch(at, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
      enum cxx_class kind = class_of(words[i]);
      if (kind == CLASS_FUNCTION && is_first) offer(visit, words[i], NODE_FUNCTION);
      if (kind == CLASS_TENSOR) offer(visit, words[i], NODE_SAVED);
    }
  }
}

static void each_in_function(uintptr_t function, edge_visitor *visit) {
  uintptr_t words[BLOCK_WORDS];
  size_t count = fetch_block(function, words, BLOCK_WORDS);
  bool is_first = true;
  for (size_t i = 1; i < count; i++) {
    size_t bytes = block_heap_bytes(words[i]);
    if (!bytes || bytes > sizeof words * 64) continue;
    enum cxx_class kind = class_of(words[i]);
    if (kind == CLASS_TENSOR) offer(visit, words[i], NODE_SAVED);
    if (kind != CLASS_OTHER) continue;
    if (i + 2 < count && is_vector(words + i)) {
      each_in_vector(words + i, is_first, visit);
      is_first = false;
    }
    if (bytes <= sizeof words) guess(visit, words[i]);
  }
}

/* The data is followed by a deleter and its argument, which is the data if the storage owns it. */
static void each_in_storage(uintptr_t storage, edge_visitor *visit) {
  uintptr_t words[3];
  fetch(storage + STORAGE_DATA * sizeof *words, words, sizeof words);
  visit((struct edge){words[0], NODE_MEMORY,
                      .is_shared = words[0] != words[1] && words[0] != words[2]});
}

void native_each_edge(const struct node *node, edge_visitor *visit) {
  if (node->kind == NODE_TENSOR || node->kind == NODE_SAVED)
    each_in_tensor(node->address, node->kind == NODE_SAVED, visit);
  if (node->kind == NODE_FUNCTION) each_in_function(node->address, visit);
  if (node->kind == NODE_STORAGE) each_in_storage(node->address, visit);
}

/* A function of an older version starts with a std::weak_ptr to itself, and its count is in that
 * pointer's control block. */
uint32_t native_references(const struct node *node) {
  uintptr_t words[3];
  fetch(node->address, words, sizeof words);
  if (words[1] == node->address) return (uint32_t)fetch_word(words[2] + sizeof *words);
  return (uint32_t)words[COUNTS];
}

bool native_holds_wrapper(uintptr_t tensor) {
  uint64_t counts = fetch_word(tensor + COUNTS * sizeof counts);
  return counts & HAS_WRAPPER && (uint32_t)counts > 1;
}

void native_each_word(uintptr_t block, edge_visitor *visit) {
  uintptr_t words[BLOCK_WORDS];
  size_t count = block_heap_bytes(block) ? fetch_block(block, words, BLOCK_WORDS) : 0;
  for (size_t i = 0; i < count; i++) guess(visit, words[i]);
}
