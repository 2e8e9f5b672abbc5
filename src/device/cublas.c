/* cuBLAS. Its caller supplies the workspace, so that is counted like any other memory. */
#include <string.h>

#include "device/api.h"
#include "device/contexts.h"

enum { NOT_INITIALIZED = 1 };

API(cublasCreate_v2, (void **out)) {
  *out = api_new_handle();
  return contexts_enter() < 0 ? NOT_INITIALIZED : CUDA_OK;
}
SAME_AS(cublasCreate_v2, cublasLtCreate)
DOES_NOTHING(cublasDestroy_v2)
DOES_NOTHING(cublasLtDestroy)

DOES_NOTHING(cublasSetStream_v2)
DOES_NOTHING(cublasSetWorkspace_v2)
DOES_NOTHING(cublasSetMathMode)
DOES_NOTHING(cublasSetPointerMode_v2)
DOES_NOTHING(cublasSetSmCountTarget)

/* Callers ask only in order to restore a mode, and no mode changes anything here. */
API(cublasGetMathMode, (void *handle, int *out)) {
  *out = 0;
  return CUDA_OK;
}
SAME_AS(cublasGetMathMode, cublasGetPointerMode_v2)

/* clang-format off */
#define OF_EACH_TYPE(name) \
  DOES_NOTHING(cublasS##name) DOES_NOTHING(cublasD##name) \
  DOES_NOTHING(cublasC##name) DOES_NOTHING(cublasZ##name)
/* clang-format on */
OF_EACH_TYPE(gemm_v2)
OF_EACH_TYPE(gemmBatched)
OF_EACH_TYPE(gemmStridedBatched)
OF_EACH_TYPE(gemv_v2)
OF_EACH_TYPE(trsm_v2)
OF_EACH_TYPE(trsmBatched)
DOES_NOTHING(cublasHgemm)
DOES_NOTHING(cublasSgemmEx)
DOES_NOTHING(cublasGemmEx)
DOES_NOTHING(cublasGemmBatchedEx)
DOES_NOTHING(cublasGemmStridedBatchedEx)
DOES_NOTHING(cublasSdot_v2)
DOES_NOTHING(cublasDdot_v2)
DOES_NOTHING(cublasCdotc_v2)
DOES_NOTHING(cublasCdotu_v2)
DOES_NOTHING(cublasZdotc_v2)
DOES_NOTHING(cublasZdotu_v2)
DOES_NOTHING(cublasDotEx)

GIVES_HANDLE(cublasLtMatmulDescCreate)
GIVES_HANDLE(cublasLtMatrixLayoutCreate)
GIVES_HANDLE(cublasLtMatmulPreferenceCreate)
DOES_NOTHING(cublasLtMatmulDescSetAttribute)
DOES_NOTHING(cublasLtMatrixLayoutSetAttribute)
DOES_NOTHING(cublasLtMatmulPreferenceSetAttribute)
DOES_NOTHING(cublasLtMatmulDescDestroy)
DOES_NOTHING(cublasLtMatrixLayoutDestroy)
DOES_NOTHING(cublasLtMatmulPreferenceDestroy)
DOES_NOTHING(cublasLtMatmul)

/* One algorithm, which needs no workspace. */
API(cublasLtMatmulAlgoGetHeuristic, (void *handle, void *operation, void *a, void *b, void *c,
                                     void *d, void *wishes, int room, void *results, int *count)) {
  enum { RESULT_BYTES = 96 };
  *count = room > 0;
  memset(results, 0, (size_t)*count * RESULT_BYTES);
  return CUDA_OK;
}
