/* Says which engines it finds, as a program with optional backends does, and uses any that a
 * library named on the command line has. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) void OrtGetApiBase(void), llama_decode(void), ggml_backend_tensor_alloc(void);

int main(int count, char **arguments) {
  void *plugin = count > 1 ? dlopen(arguments[1], RTLD_LAZY | RTLD_LOCAL) : NULL;
  printf("weak %d %d %d\n", !!OrtGetApiBase, !!llama_decode, !!ggml_backend_tensor_alloc);
  const char *names[] = {"OrtGetApiBase", "llama_decode", "ggml_backend_buft_alloc_buffer"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    printf("%s %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
  if (plugin) {
    void *(*allocate)(const char *, size_t) = dlsym(plugin, names[2]);
    free(allocate("host", 1 << 20));
  }
  return 0;
}
