/* A node's parent is the last node on its way that has a step to show, so the ways are short. */
#include "engines/cpython/keepers/chains.h"

#include <stdio.h>
#include <string.h>

#include "base/vote.h"
#include "engines/cpython/interpreter/frames.h"
#include "engines/cpython/keepers/walk/literals.h"
#include "engines/cpython/keepers/walk/types.h"

enum {
  NAME_BYTES = 56,
  MIN_BLOCKS_FOR_KEY = 3, /* a sample or two lie under some key by chance */
};

_Static_assert(KEEPER_MAX_STEPS *(STEP_BYTES + 1) < KEEPER_CHAIN_BYTES, "a chain fits");

static char *put_escaped(char *at, const char *text) {
  const char *last = at + NAME_BYTES - sizeof "\\x00...";
  for (; *text && (at < last || (*text & 0xC0) == 0x80) && at < last + 3; text++) {
    uint8_t byte = (uint8_t)*text;
    if (byte < ' ' || byte == 0x7F) {
      at += sprintf(at, "\\x%02x", byte);
      continue;
    }
    if (byte == '\'' || byte == '\\') *at++ = '\\';
    *at++ = (char)byte;
  }
  return stpcpy(at, *text ? "..." : "");
}

static char *put_name(char *at, const char *before, const void *name, const char *after) {
  char text[2 * NAME_BYTES];
  python_read_text(&(struct python_reader){PYTHON_DIRECT}, (uintptr_t)name, text, sizeof text);
  return stpcpy(put_escaped(stpcpy(at, before), text), after);
}

char *chain_put_type(char *at, uintptr_t object) {
  return put_escaped(at, type_of(object)->slots->name);
}

/* For comparing steps: this text may hold the program's data. */
static char *put_unmasked_step(char *at, const struct node *node) {
  switch ((enum label)node->label) {
    case LABEL_FRAME:
      return put_name(at, "", node->name, "(): ");
    case LABEL_MODULE:
    case LABEL_LOCAL:
      return put_name(at, "", node->name, "");
    case LABEL_ATTRIBUTE:
      return put_name(at, ".", node->name, "");
    case LABEL_CLOSURE:
      return put_name(at, ".<closure>.", node->name, "");
    case LABEL_SUSPENDED:
      return put_name(at, ".<locals>.", node->name, "");
    case LABEL_FIELD_KEY:
    case LABEL_KEY:
      return put_name(at, "['", node->name, "']");
    case LABEL_MEMBER:
      return put_escaped(stpcpy(at, "."), node->name);
    case LABEL_LAST:
      return stpcpy(at, node->name);
    case LABEL_INDEX:
      return at + sprintf(at, "[%zu]", (size_t)node->name);
    case LABEL_ITEM:
      return stpcpy(at, "[*]");
    case LABEL_OTHER:
      return stpcpy(chain_put_type(stpcpy(at, ".<"), node->address), ">");
    case LABEL_UNNAMED:
      return stpcpy(chain_put_type(stpcpy(at, "<unnamed "), node->address), ">");
    default:
      return stpcpy(at, "");
  }
}

char *chain_put_step(char *at, const struct node *node) {
  bool is_key = node->label == LABEL_KEY || node->label == LABEL_FIELD_KEY;
  bool is_global = !is_key && graph.nodes[node->parent].label == LABEL_MODULE;
  if ((is_key || node->label == LABEL_ATTRIBUTE) &&
      !literals_include((uintptr_t)node->name, is_global))
    return stpcpy(at, is_key ? "[*]" : ".*");
  return put_unmasked_step(at, node);
}

/* The node of a block's step number `step`, from 1. NULL if its way is shorter. */
static const struct node *step_of(uint32_t owned, size_t step) {
  const struct node *node = &graph.nodes[graph.nodes[owned].parent];
  while (node->steps > step) node = &graph.nodes[node->parent];
  return node->steps == step ? node : NULL;
}

static bool is_item(const struct node *node) {
  return node->label == LABEL_ITEM || node->label == LABEL_INDEX || node->label == LABEL_KEY ||
         node->label == LABEL_FIELD_KEY;
}

enum likeness { SAME_NODE, SAME_TEXT, BOTH_ITEMS };

static bool are_alike(const struct node *a, const struct node *b, enum likeness likeness) {
  if (!a || !b) return false;
  if (likeness != SAME_TEXT) return likeness == SAME_NODE ? a == b : is_item(a) && is_item(b);
  bool is_by_type = a->label == LABEL_OTHER || a->label == LABEL_UNNAMED;
  if (a == b || (a->label == b->label && a->name == b->name && !is_by_type)) return true;
  char first[STEP_BYTES], second[STEP_BYTES];
  put_unmasked_step(first, a);
  put_unmasked_step(second, b);
  return strcmp(first, second) == 0;
}

struct majority {
  const struct node *node;
  size_t count;
  int64_t bytes;
};

/* Finds the only step that more than half of the bytes can share, and moves its blocks first. */
static struct majority find_majority(uint32_t *owned, size_t count, size_t step,
                                     enum likeness likeness) {
  struct majority_vote vote = {0};
  for (size_t i = 0; i < count; i++) {
    const struct node *node = step_of(owned[i], step);
    vote_cast(&vote, node, graph.nodes[owned[i]].bytes, are_alike(vote.leader, node, likeness));
  }
  struct majority found = {vote.leader};
  for (size_t i = 0; i < count; i++) {
    uint32_t id = owned[i];
    if (!are_alike(found.node, step_of(id, step), likeness)) continue;
    found.bytes += graph.nodes[id].bytes;
    owned[i] = owned[found.count];
    owned[found.count++] = id;
  }
  return found;
}

void chain_find(struct chain *chain, uint32_t *owned, size_t count, int64_t needed_bytes) {
  *chain = (struct chain){0};
  char *end = chain->text;
  for (size_t step = 1; step <= KEEPER_MAX_STEPS; step++) {
    /* Past the variable, a step is shown only if nearly all that is left takes it. */
    int64_t needed = step > 2 ? GREATER(needed_bytes, chain->kept_bytes / 4 * 3) : needed_bytes;
    struct majority found = find_majority(owned, count, step, SAME_TEXT);
    bool any_item = !found.node || found.bytes <= needed ||
                    (found.node->label == LABEL_KEY && found.count < MIN_BLOCKS_FOR_KEY);
    if (any_item) found = find_majority(owned, count, step, BOTH_ITEMS);
    if (!found.node || found.bytes <= needed) return;
    end = stpcpy(any_item ? stpcpy(end, "[*]") : chain_put_step(end, found.node), KEEPER_STEP_END);
    count = found.count;
    chain->steps = step;
    chain->kept_bytes = found.bytes;
    if (chain->lead_steps == step - 1 &&
        find_majority(owned, count, step, SAME_NODE).bytes > found.bytes / 2)
      chain->lead_steps = step;
    if (step == 1) chain->root = found.node->label;
    if (any_item || found.node->label == LABEL_ITEM || found.node->label == LABEL_LAST) {
      if (!chain->container) chain->container = graph.nodes[found.node->parent].address;
      chain->is_shared_out |= count >= MIN_BLOCKS_FOR_KEY &&
                              find_majority(owned, count, step, SAME_NODE).bytes <= found.bytes / 3;
    }
  }
}
