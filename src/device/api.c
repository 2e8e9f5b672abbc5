/* Handles, errors and versions. */
#include "device/api.h"

static __thread int last_error;

void *api_new_handle(void) {
  static uintptr_t next = 0x1000; /* the lowest numbers name the default streams */
  return (void *)SHARED_ADD(next, 16);
}

int api_runtime_result(int result) {
  if (result) last_error = result;
  return result;
}

API(cudaPeekAtLastError, (void)) { return last_error; }

API(cudaGetLastError, (void)) {
  int error = last_error;
  last_error = CUDA_OK;
  return error;
}

static const struct error {
  int code;
  const char *in_runtime, *in_driver, *text;
} errors[] = {
    {CUDA_OK, "cudaSuccess", "CUDA_SUCCESS", "no error"},
    {CUDA_INVALID_VALUE, "cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CUDA_OUT_OF_MEMORY, "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CUDA_NO_DEVICE, "cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE", "no device is visible"},
    {CUDA_INVALID_DEVICE, "cudaErrorInvalidDevice", "CUDA_ERROR_INVALID_DEVICE",
     "invalid device ordinal (memspy dry-run --devices N emulates more GPUs)"},
    {CUDA_NO_CONTEXT, "cudaErrorDeviceUninitialized", "CUDA_ERROR_INVALID_CONTEXT",
     "invalid device context"},
    {CUDA_ILLEGAL_STATE, "cudaErrorIllegalState", "CUDA_ERROR_ILLEGAL_STATE",
     "the call is not allowed in this state"},
    {CUDA_NOT_SUPPORTED, "cudaErrorNotSupported", "CUDA_ERROR_NOT_SUPPORTED",
     "the GPU that memspy emulates does not know this call"},
    {.in_runtime = "cudaErrorUnknown", "CUDA_ERROR_UNKNOWN", "unknown error"},
};

static const struct error *find_error(int code) {
  const struct error *error = errors;
  while (error->code != code && error < errors + COUNT_OF(errors) - 1) error++;
  return error;
}

API_OF(const char *, cudaGetErrorName, (int code)) { return find_error(code)->in_runtime; }
API_OF(const char *, cudaGetErrorString, (int code)) { return find_error(code)->text; }

API(cuGetErrorName, (int code, const char **out)) {
  *out = find_error(code)->in_driver;
  return CUDA_OK;
}

API(cuGetErrorString, (int code, const char **out)) {
  *out = find_error(code)->text;
  return CUDA_OK;
}

GIVES_NUMBER(cuDriverGetVersion, DRIVER_VERSION)
GIVES_NUMBER(cudaDriverGetVersion, DRIVER_VERSION)

/* The driver's log stays empty. */
DOES_NOTHING(cuLogsRegisterCallback)
DOES_NOTHING(cuLogsUnregisterCallback)
DOES_NOTHING(cudaProfilerStart)
DOES_NOTHING(cudaProfilerStop)
