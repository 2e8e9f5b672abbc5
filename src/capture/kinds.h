/* What a tag or a space is. The recorder stores these, so that readers need not go by names. */
#pragma once

enum tag_kind {
  TAG_USER,     /* named by the program */
  TAG_LAYER,    /* a module of the model */
  TAG_OPERATOR, /* a framework's operator, or a node of the backward pass */
  TAG_HELPER,   /* an operator that another operator called */
  TAG_AUTOGRAD, /* the engine of the backward pass, which stands where a layer would */
  TAG_KINDS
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
