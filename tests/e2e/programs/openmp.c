// OpenMP regions whose threads each allocate BYTES, under the tag of the region's kind. The plugin
// has one region, and the host loads it beside a second runtime.
#include <dlfcn.h>
#include <memspy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, BYTES = 1 << 20 };

#ifdef _OPENMP
int omp_get_thread_num(void);

static void work(void) { free(malloc(BYTES)); }

int thread_bits(void);

int thread_bits(void) {
  int bits = 0;
#pragma omp parallel num_threads(THREADS) reduction(| : bits)
  {
    work();
    bits |= 1 << omp_get_thread_num();
  }
  return bits;
}
#endif

#if defined(LLVM)
// What Clang emits, written out so that any compiler can build it.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __kmpc_fork_call(void *location, int count, void *body, ...);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define TEN 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L
#include <stdarg.h>

static void add_words(const int *global_id, const int *local_id, long *sum, long count, ...) {
  (void)global_id, (void)local_id;
  free(malloc(BYTES));
  va_list words;
  va_start(words, count);
  for (long i = 1; i <= count; i++) __atomic_fetch_add(sum, i * va_arg(words, long), 0);
  va_end(words);
}

int main(void) {
  static struct {
    int words[4];
    const char *source;
  } location = {{0, 2}, ";unknown;unknown;0;0;;"};
  long untagged = 0, few = 0, many = 0;
  __kmpc_fork_call(&location, 12, add_words, &untagged, 10L, TEN);
  memspy_op_push("few");
  __kmpc_fork_call(&location, 12, add_words, &few, 10L, TEN);
  memspy_op_pop();
  memspy_op_push("many");
  __kmpc_fork_call(&location, 72, add_words, &many, 70L, TEN, TEN, TEN, TEN, TEN, TEN, TEN);
  memspy_op_pop();
  printf("%ld %ld %ld\n", untagged, few, many);
}
#elif !defined(_OPENMP)
// usage: PLUGIN OTHER_RUNTIME before|after now|lazy
int main(int argc, char **argv) {
  if (argc != 5) return 2;
  if (strcmp(argv[3], "before") == 0 && !dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL)) return 3;
  void *plugin = dlopen(argv[1], strcmp(argv[4], "now") == 0 ? RTLD_NOW : RTLD_LAZY);
  if (!plugin || !dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL)) return 3;
  int (*thread_bits)(void) = dlsym(plugin, "thread_bits");
  MEMSPY_SCOPE("plugin");
  printf("%d\n", thread_bits());
}
#elif !defined(PLUGIN)
#define PRAGMA(text) _Pragma(#text)
#define LOOP(name, ...)                                                 \
  {                                                                     \
    MEMSPY_SCOPE(name);                                                 \
    PRAGMA(omp parallel for num_threads(THREADS) schedule(__VA_ARGS__)) \
    for (long i = 3; i < 35; i += 2) {                                  \
      work();                                                           \
      __atomic_fetch_add(&sum, i, __ATOMIC_RELAXED);                    \
    }                                                                   \
  }

int main(void) {
  long sum = 0;
  memspy_op_push("parallel");
  int bits = thread_bits();
  memspy_op_pop();
  thread_bits();
  LOOP("dynamic", dynamic, 2)
  LOOP("monotonic", monotonic : dynamic)
  LOOP("guided", guided)
  LOOP("runtime", runtime)
  MEMSPY_SCOPE("reductions");
#pragma omp parallel num_threads(THREADS) reduction(task, + : sum)
  {
    work();
#pragma omp task in_reduction(+ : sum)
    sum += 1000;
  }
  printf("%d %ld\n", bits, sum);
}
#endif
