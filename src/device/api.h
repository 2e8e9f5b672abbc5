/* How the device library declares CUDA's functions, without NVIDIA's headers.
 *
 * Handles are pointers, device addresses uint64_t, and results int. A definition stops after the
 * last parameter that it reads, and a struct after the last member that is used. */
#pragma once

#include "device/spec/link.h"

/* The driver and the runtime share these numbers. */
enum {
  CUDA_OK = 0,
  CUDA_INVALID_VALUE = 1,
  CUDA_OUT_OF_MEMORY = 2,
  CUDA_NO_DEVICE = 100,
  CUDA_INVALID_DEVICE = 101,
  CUDA_NO_CONTEXT = 201,
  CUDA_ILLEGAL_STATE = 401,
  CUDA_NOT_SUPPORTED = 801,
};

/* Any runtime of CUDA 12 or 13 accepts a driver of this version. */
enum { DRIVER_VERSION = 13020 };

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists */
#define API_OF(type, name, parameters) \
  EXPORTED type name parameters;       \
  type name parameters
#define API(name, parameters) API_OF(int, name, parameters)

/* Another name for a function that is defined earlier in the same file. */
#define SAME_AS(original, name) \
  EXPORTED extern __typeof__(original) name __attribute__((alias(#original)));

/* For a call that changes nothing but values, which are not computed. */
#define DOES_NOTHING(name) \
  API(name, (void)) { return CUDA_OK; }

/* For a call whose first parameter takes a handle that nothing is kept for. */
#define GIVES_HANDLE(name)   \
  API(name, (void **out)) {  \
    *out = api_new_handle(); \
    return CUDA_OK;          \
  }

/* For a call whose first parameter takes a number that never changes. */
#define GIVES_NUMBER(name, value) \
  API(name, (int *out)) {         \
    *out = (value);               \
    return CUDA_OK;               \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

/* It differs from every other, since callers keep tables by handle. It points at nothing. */
void *api_new_handle(void);

/* Keeps a failure as the thread's last error, as each of the runtime's functions does. */
int api_runtime_result(int result);

/* The library also works without libmemspy.so, as a GPU that never refuses. */
#pragma weak memspy_device_listener
#define TELL(event, ...) \
  (&memspy_device_listener ? memspy_device_listener.event(__VA_ARGS__) : (void)0)
