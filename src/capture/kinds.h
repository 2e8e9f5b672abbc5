/* What a tag, a block, a moment or a space is. The recorder stores these, so that readers need not
 * go by names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum tag_kind {
  TAG_USER,     /* named by the program */
  TAG_LAYER,    /* a module of the model */
  TAG_OPERATOR, /* a framework's operator, or a node of the backward pass */
  TAG_HELPER,   /* an operator that another operator called */
  TAG_AUTOGRAD, /* the engine of the backward pass, which stands where a layer would */
  TAG_ROUTE,    /* the method and pattern of a server's requests; always outermost */
  TAG_COMPILER, /* a stage in the compilation of the operator above it */
  TAG_KINDS
};

static inline bool tag_is_operator(enum tag_kind kind) {
  return kind == TAG_OPERATOR || kind == TAG_HELPER;
}

/* Captures hold these values, and memspy.h and the engines' scripts repeat them. */
enum role {
  ROLE_OTHER,
  ROLE_WEIGHTS,
  ROLE_GRADIENTS,
  ROLE_OPTIMIZER_STATE,
  ROLE_ACTIVATIONS,
  ROLE_KV_CACHE,
  ROLE_TEMPORARIES,
  ROLE_IMPORTS,
  ROLE_COUNT
};

enum phase {
  PHASE_OTHER,
  PHASE_STARTUP,
  PHASE_FORWARD,
  PHASE_BACKWARD,
  PHASE_OPTIMIZER,
  PHASE_EVALUATION,
  PHASE_COUNT
};

/* What a tag says of the blocks that are made under it: 0 for nothing, or a role plus one of these.
 * A tag further out overrules one that only suggests. */
typedef uint8_t tag_role;
enum { TAG_GIVES = 0x40, TAG_SUGGESTS = 0x80 };
_Static_assert(TAG_GIVES % ROLE_COUNT == 0, "the role lies below the flags");

/* What ends a step. Once one of these has, those before it no longer do. */
enum step_source {
  STEP_OF_MODEL,   /* a call of a model, or of its optimizer */
  STEP_OF_REQUEST, /* a request that the process has served */
  STEP_OF_PROGRAM, /* memspy_step */
};

enum space_kind {
  SPACE_UNSTATED,    /* saved before kinds were recorded */
  SPACE_HOST,        /* the heap, the program's mappings, or pinned memory */
  SPACE_DEVICE,      /* what a GPU's driver gave out */
  SPACE_POOL,        /* reported through memspy_pool_alloc */
  SPACE_DEVICE_POOL, /* a framework's cache of a device's memory */
  SPACE_SAMPLED,     /* an interpreter's objects: bytes are estimates, and counts are of samples */
  SPACE_KINDS
};

/* Which of the process's own memory a SPACE_HOST counts. At most one space has each source. */
enum space_source {
  SOURCE_OTHER,  /* pinned memory, and every space of another kind */
  SOURCE_MALLOC, /* the heap */
  SOURCE_MMAP,   /* anonymous mappings */
  SOURCE_SHARED, /* mappings of shared memory */
  SPACE_SOURCES
};
