/* How a CUDA call reaches its handler.
 *
 * Each hooked function has two entries. The exported one serves code that was linked against CUDA,
 * and goes on to what that code would have reached. The other is handed out by dlsym and
 * cuGetProcAddress, and goes on to the pointer that it replaced. With a single entry, another
 * interposer that looks the driver up would be sent back to itself. */
#pragma once

#include "functions.h"
#include "record/threads/guard.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists */
#define CUDA_TYPE(symbol, name, since, suffix, handler, parameters, arguments) \
  typedef int symbol##_type parameters;
CUDA_FUNCTIONS(CUDA_TYPE)

struct cuda_call {
  void *real;
  const void *caller; /* who asked: the runtime's caller, where there is one */
  bool per_thread;
};

/* The function to go on to. It has the type of `symbol`, and may be a sibling of it. */
#define REAL(call, symbol) ((symbol##_type *)(call)->real)

/* A handler takes the call, and then the function's own parameters. */
#define CUDA_PARAMETERS(...) (const struct cuda_call *call, __VA_ARGS__)
#define CUDA_HANDLER(symbol, name, since, suffix, handler, parameters, arguments) \
  int cuda_on_##handler CUDA_PARAMETERS parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
CUDA_DRIVER_HOOKS(CUDA_HANDLER)
CUDA_CUBLAS_HOOKS(CUDA_HANDLER)
int cuda_on_runtime_alloc(const struct cuda_call *call, void **out, size_t bytes);
int cuda_on_runtime_free(const struct cuda_call *call, void *address);
int cuda_on_runtime_reset(const struct cuda_call *call);

struct cuda_hook {
  const char *symbol, *name;
  int since; /* 0 outside the driver */
  bool per_thread;
  void *entry; /* the one to hand out */
};
extern INTERNAL const struct cuda_hook cuda_hooks[]; /* by id */
extern INTERNAL const size_t cuda_hook_count;

/* What each handed-out entry stands for. */
extern INTERNAL void *cuda_replaced[CUDA_ID_COUNT];

struct cuda_local {
  const void *runtime_caller;
  const void *driver_caller; /* who asked, while in_driver is set */
  bool in_driver;            /* a hook beneath another one only passes the call on */
  bool driver_saw;           /* a driver's hook has dealt with the runtime's call */
};
extern INTERNAL THREAD_LOCAL struct cuda_local cuda_local;

/* Whether MEMSPY_DISABLE leaves CUDA on. Not inside a guard. */
bool cuda_is_watched(void);
