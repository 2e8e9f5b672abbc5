/* Preloaded ahead of the small GPU, this passes the runtime's launches on to the driver, as the
 * real runtime does, so that memspy's hooks see them. */
#include "../../e2e/features/cuda/programs/double.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct dim3 {
  unsigned x, y, z;
};

/* nvcc's code pushes a launch's shape, and the kernel's stub pops it. */
static __thread struct shape {
  struct dim3 grid, block;
  size_t shared_bytes;
  struct stream *stream;
} pushed;

int __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared_bytes,
                                struct stream *stream) {
  pushed = (struct shape){grid, block, shared_bytes, stream};
  return 0;
}

int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared_bytes,
                               struct stream **stream) {
  *grid = pushed.grid, *block = pushed.block;
  *shared_bytes = pushed.shared_bytes, *stream = pushed.stream;
  return 0;
}

int cudaLaunchKernel(void *function, struct dim3 grid, struct dim3 block, void **values,
                     size_t shared_bytes, struct stream *stream) {
  static struct kernel kernel;
  return cuLaunchKernel(&kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                        (unsigned)shared_bytes, stream, values, NULL);
}
__typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

int cudaGraphLaunch(void *graph, struct stream *stream) { return cuGraphLaunch(graph, stream); }

int cuFuncGetName(const char **out, struct kernel *kernel) {
  *out = "any_kernel";
  return 0;
}
