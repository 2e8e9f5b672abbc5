/* Watches ONNX Runtime, which exports next to nothing and has no callbacks.
 *
 * Sessions and runs are seen in the C API's table (api.c) or the Python module's methods
 * (scripts.c). Nodes (nodes.c) and allocators (allocators.c) are seen in the virtual tables of
 * their classes, which loader/classes.c finds by their type information.
 *
 * C++ exceptions pass through these hooks and skip their ends. What they leave open is closed by
 * the next hook that can tell. */
#pragma once

#include "loader/patch.h"
#include "record/threads/slot.h"

void ort_notice_object(const struct link_map *object);
void *ort_python_functions(void);

/* The rest is for this folder. */

enum { ORT_MAX_OPEN_NODES = 8 }; /* those of If, Loop and Scan run others */

extern INTERNAL THREAD_LOCAL struct ort_local {
  uintptr_t nodes[ORT_MAX_OPEN_NODES]; /* the addresses of their hooks' frames */
  size_t request_bytes;                /* that an arena is serving now */
  size_t grown_bytes;                  /* by which it has grown for that request */
  uint8_t node_count, load_count, run_count;
  bool awaits_first_node, has_pattern;
} ort_local;

/* The numbers under which methods.c keeps the methods that were replaced. */
enum ort_method { ORT_COMPUTE, ORT_ALLOC, ORT_FREE, ORT_RESERVE };

/* runs.c. Call these inside a guard. */
void ort_begin_load(struct thread *thread);
void ort_end_load(struct thread *thread);
void ort_begin_run(void);
void ort_end_run(struct thread *thread);

/* api.c. The first gives NULL unless the API is that library's own. The second returns false if
 * runs cannot be seen. */
const char *ort_api_version(const struct patch_image *image, const void *get_base);
bool ort_watch_api(const struct patch_image *image, const void *get_base, bool wants_totals);
/* Whether that library can tell its arenas' totals. */
bool ort_api_has_totals(void);

/* nodes.c and allocators.c. Each is given a virtual table that can be written, and returns false if
 * it has changed nothing. */
bool ort_watch_kernel(void **table);
bool ort_watch_allocators(void **arena, void **plain, bool has_arena_interface);
/* Inside a guard: closes the nodes that were open at or below this place on the stack. */
void ort_close_nodes(struct thread *thread, uintptr_t frame);
/* Inside a guard: if an arena has thrown an exception, counts its request as failed. */
void ort_settle_request(struct thread *thread);
