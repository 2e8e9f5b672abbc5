/* Call stacks of large blocks: a finer view of an untagged row of the heap. Frames have names only
 * once they are looked up (features/stacks/analyse_names.h). */
#pragma once

#include "report/model/model.h"
#include "report/model/place.h"
#include "report/model/sites.h"

struct report_module {
  const char *path;
  const char *name;     /* without its folder */
  const char *build_id; /* in hex, or NULL */
  /* What identifies a file without a build id; 0 if unknown. */
  int64_t file_bytes, modified_ns;
  const char *raw_path; /* for opening: `path` spells out bytes that are not UTF-8 */
  /* The file is opened when a frame first needs it. NULL if it cannot be used. */
  bool opened;
  struct binary *binary;
};

struct report_weights_file {
  const char *path;
  int64_t mapped_bytes;
};

struct report_modules {
  struct report_module *items;
  size_t count;
  struct report_weights_file *weights_files;
  size_t weights_file_count;
  /* The stacks that sites name, by id and without figures. An unknown one has no frames. */
  struct report_stack *site_stacks;
  size_t site_stack_count;
  int64_t min_block_bytes; /* smaller blocks get no stack */
  bool symbolised;
  bool has_names_alone; /* the library named the frames by itself, so none has a line */
};

/* What debug information says of a frame's function. */
struct report_signature {
  bool is_known;
  bool takes_number;  /* an integer, which may be a size */
  bool takes_object;  /* by a pointer, through which it could leave a block */
  bool gives_object;  /* it returns a pointer or a struct, or it is a constructor */
  bool gives_buffer;  /* of those, a pointer to numbers, or a constructor */
  bool gives_untyped; /* it returns void * */
  bool is_generated;  /* a constructor that the compiler wrote */
  int line;           /* where it begins, or 0 */
};

struct report_frame {
  const struct report_module *module; /* NULL for generated code */
  uint64_t offset;                    /* of the call, as addr2line takes it */
  const char *function;               /* demangled, without parameters; or NULL */
  const char *file;                   /* or NULL */
  int64_t line;                       /* REPORT_UNMEASURED without a file */
  bool inlined;                       /* into the next frame */
  bool has_source;                    /* the file is on this machine */
  bool is_engines;                    /* one of an engine's allocators */
  struct report_signature signature;
  const char *saved_module; /* the name that a saved report gave, from which `module` is found */
};

struct report_stack {
  struct report_site_figures figures;
  struct report_frame *frames; /* innermost first; at least one */
  size_t frame_count;
  size_t allocator_frames; /* how many of the first only pass the request on; below frame_count */
  bool truncated;          /* the outermost frames are missing */
  uint32_t id;             /* by which sites know it; 0 if none does */
  const char *purpose;     /* "KV cache", where the runtime is a known one; or NULL */
  uint32_t role;           /* that goes with the purpose, as in struct stack_rule */
  bool is_named;           /* its frames have been looked up */
};

/* The stacks and the two remainders add up to their row. */
struct report_stacks {
  struct report_stack *items; /* largest at_peak_bytes first */
  size_t count;
  struct report_site_figures skipped; /* large blocks that got no stack */
  struct report_site_figures small;   /* blocks below min_block_bytes */
};

/* The native stack of a site, or NULL. `modules` may be NULL. */
struct report_stack *report_site_stack(const struct report_modules *modules, uint64_t site);

struct report_place report_frame_place(const struct report_frame *frame);

/* What the stacks with this very purpose, and not just an equal text, held at the peak. */
int64_t report_purpose_bytes(const struct report_space *space, const char *purpose);

/* Whether the space gets a table of stacks. It needs no names to tell. */
bool stacks_are_notable(const struct report_space *space);

/* For arena_sort, of items that start with their figures: most held at the peak first. */
int report_by_stack_figures(const void *a, const void *b);
