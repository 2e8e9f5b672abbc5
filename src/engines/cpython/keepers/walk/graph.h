/* The objects that one look at the program has met, in the order of meeting, with an index by
 * address. It lives in private memory, which is given back afterwards.
 *
 * A look only reads memory. It takes no reference, makes no object and runs no Python code, and the
 * program's threads stand still meanwhile, so every pointer in here stays valid until it ends. */
#pragma once

#include "base/base.h"

enum node_kind {
  NODE_OBJECT, /* of Python's */
  NODE_MEMORY, /* a block that an object points at. What is in it is not known. */
  NODE_OWNED,  /* a block of a suspect, which is counted for its parent */
  NODE_HELD,   /* a frame, or a module whose turn has not come */
  NODE_NATIVE, /* from here on, one for each class of the engines' own objects */
};

/* How a node is reached from its parent. */
enum label {
  LABEL_NONE,      /* the step is not worth showing */
  LABEL_VARIABLES, /* nor is this one, to an object's __dict__ */
  /* `name` is a str. */
  LABEL_FRAME,
  LABEL_MODULE,
  LABEL_LOCAL,
  LABEL_ATTRIBUTE,
  LABEL_CLOSURE,
  LABEL_SUSPENDED, /* a local of a generator, or of a frame that has ended */
  LABEL_FIELD_KEY, /* in a dict that is small enough to be a record */
  LABEL_KEY,
  /* `name` is C text. */
  LABEL_MEMBER,
  LABEL_LAST, /* what lies beyond is not shown */
  /* `name` is a number. */
  LABEL_INDEX,
  LABEL_ITEM,
  LABEL_OTHER, /* only the child's type is known */
  LABEL_UNNAMED,
};

struct edge {
  uintptr_t to;
  enum node_kind kind;
  enum label label;
  const void *name;
  bool is_shared; /* NODE_MEMORY that may outlive what points at it */
};

typedef void edge_visitor(struct edge edge);

struct node {
  uintptr_t address;
  union {
    const void *name;
    int64_t bytes; /* of NODE_OWNED */
  };
  uint32_t parent; /* 0 for none */
  union {
    int32_t references; /* for garbage.c */
    struct {
      uint16_t suspect; /* of NODE_OWNED */
      uint8_t steps;    /* of its chain */
      union {
        uint8_t hops;       /* of NODE_MEMORY, from the last object */
        uint8_t width_bits; /* of NODE_OBJECT: it was asked for 2 to this power of its items */
      };
    };
  };
  uint32_t next; /* in a queue of reach.c */
  uint8_t kind, label, state;
  bool is_fruitful; /* a suspect's block was reached through it */
};

/* The low bits of a node's address, where that is not the address of an object. */
enum { KEY_HEAP = 1, KEY_FRAME, KEY_TABLE, KEY_GUESSED, KEY_MAPPING };

enum { GRAPH_MAX_NODES = 1 << 20 };

extern INTERNAL struct graph {
  struct node *nodes; /* from 1 */
  uint32_t count, limit;
  bool is_cut_short; /* by a limit of time or memory */
} graph;

/* Returns false without memory. */
bool graph_open(int64_t time_limit_ns);
/* Lowers the time limit to this. */
void graph_shorten(int64_t time_limit_ns);
void graph_clear(uint32_t node_limit);
/* Returns the CPU time that the look took. */
int64_t graph_close(void);

/* 0 if it is absent. */
uint32_t graph_find(uintptr_t address);
/* A zeroed node. NULL if there is one already, or no room. */
struct node *graph_add(uintptr_t address);

/* Counts a piece of work, of about one reference's cost. Returns false once time or room is out. */
bool graph_spend(unsigned work);
/* Runs `job`, which adds no node, under a time limit of its own. Returns the time that it took. */
int64_t graph_run_apart(void (*job)(void), int64_t time_limit_ns);

static inline uint32_t graph_id(const struct node *node) { return (uint32_t)(node - graph.nodes); }
