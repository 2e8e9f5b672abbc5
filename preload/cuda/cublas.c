/* A framework takes cuBLAS's workspaces from its cache, in the midst of some layer's operator. Only
 * these calls tell them from that layer's tensors. */
#include "cuda/hooks.h"
#include "facts/facts.h"
#include "features/roles/record.h"

static void see_workspace(const void *workspace) {
  if (workspace && roles_are_followed())
    GUARDED(guard) facts_block_role((uintptr_t)workspace, ROLE_OTHER);
}

int cuda_on_set_workspace(const struct cuda_call *call, void *handle, void *workspace,
                          size_t bytes) {
  see_workspace(workspace);
  return REAL(call, cublasSetWorkspace_v2)(handle, workspace, bytes);
}

int cuda_on_multiply(const struct cuda_call *call, void *handle, void *operation, void *alpha,
                     void *a, void *a_layout, void *b, void *b_layout, void *beta, void *c,
                     void *c_layout, void *d, void *d_layout, void *algorithm, void *workspace,
                     size_t bytes, void *stream) {
  see_workspace(workspace);
  return REAL(call, cublasLtMatmul)(handle, operation, alpha, a, a_layout, b, b_layout, beta, c,
                                    c_layout, d, d_layout, algorithm, workspace, bytes, stream);
}
