#include "engines/cpython/keepers/walk/native.h"

#include <string.h>

#include "engines/cpython/keepers/walk/blocks.h"
#include "guest/proc/own_memory.h"

enum { READ_WORK = 32, GUESSED_WORDS = 256, PIECES = 64, PIECE_BYTES = 4096 };

/* By kind, in the order of first use. The engines have far fewer classes than a node has kinds. */
static const struct native_class *classes[UINT8_MAX - NODE_NATIVE];

/* A checked read takes system calls, and related blocks lie close together. */
static uintptr_t piece_starts[PIECES];
static char pieces[PIECES][PIECE_BYTES];
static bool was_blind;

bool native_was_blind(void) { return was_blind; }

void native_forget(void) {
  was_blind = false;
  memset(piece_starts, 0xFF, sizeof piece_starts);
  for (const struct native_engine *const *at = native_engines; *at; at++) (*at)->forget();
}

enum node_kind native_kind(const struct native_class *class) {
  unsigned at = 0;
  while (classes[at] && classes[at] != class) at++;
  classes[at] = class;
  return NODE_NATIVE + at;
}

const struct native_class *native_class_of(const struct node *node) {
  return classes[node->kind - NODE_NATIVE];
}

static bool copy_piece(uintptr_t start, char *to) {
  struct own_memory memory;
  if (!own_memory_open(&memory)) {
    was_blind = true;
    return false;
  }
  bool is_whole = own_memory_read(&memory, start, to, PIECE_BYTES);
  own_memory_close(&memory);
  return is_whole;
}

static const char *piece_at(uintptr_t start) {
  size_t at = start / PIECE_BYTES % PIECES;
  if (piece_starts[at] != start) {
    graph_spend(READ_WORK);
    piece_starts[at] = start;
    if (!copy_piece(start, pieces[at])) memset(pieces[at], 0, PIECE_BYTES);
  }
  return pieces[at];
}

void native_read(uintptr_t from, void *to, size_t bytes) {
  for (size_t done = 0, part; done < bytes; done += part) {
    size_t offset = (from + done) % PIECE_BYTES;
    part = LESSER(bytes - done, PIECE_BYTES - offset);
    memcpy((char *)to + done, piece_at(from + done - offset) + offset, part);
  }
}

uintptr_t native_read_word(uintptr_t from) {
  uintptr_t word;
  native_read(from, &word, sizeof word);
  return word;
}

/* std::make_shared puts two words before its object. */
size_t native_bytes(uintptr_t object) {
  size_t header = 2 * sizeof(void *), bytes = block_heap_bytes(object);
  if (!bytes) bytes = block_heap_bytes(object - header);
  return bytes;
}

size_t native_read_block(uintptr_t object, uintptr_t *words, size_t capacity) {
  size_t count = LESSER(native_bytes(object) / sizeof *words, capacity);
  memset(words, 0, capacity * sizeof *words);
  native_read(object, words, count * sizeof *words);
  return count;
}

void native_guess(edge_visitor *visit, uintptr_t word) {
  if (word) visit((struct edge){word, NODE_MEMORY, .is_shared = true});
}

void native_each_word(uintptr_t block, edge_visitor *visit) {
  uintptr_t words[GUESSED_WORDS] = {0};
  size_t count = LESSER(block_heap_bytes_from(block) / sizeof *words, GUESSED_WORDS);
  native_read(block, words, count * sizeof *words);
  for (size_t i = 0; i < count; i++) native_guess(visit, words[i]);
}
