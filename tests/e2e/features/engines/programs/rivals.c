/* Two copies of llama.cpp in one process, and a plugin that is linked to one of them. The host
 * opens each library that is named, in the mode before it, and prints which copy the last one
 * reaches. */
#include <dlfcn.h>
#include <stdio.h>

struct batch {
  long words[10];
};
int llama_decode(void *context, struct batch batch);

#if defined(COPY)
int llama_decode(void *context, struct batch batch) {
  (void)context, (void)batch;
  return COPY;
}
#elif defined(PLUGIN)
int reach(void) { return llama_decode(NULL, (struct batch){{0}}); }
#else
int main(int count, char **arguments) {
  void *last = NULL;
  for (int i = 1; i + 1 < count; i += 2)
    last = dlopen(arguments[i + 1], RTLD_LAZY | (*arguments[i] == 'g'   ? RTLD_GLOBAL
                                                 : *arguments[i] == 'd' ? RTLD_DEEPBIND
                                                                        : RTLD_LOCAL));
  int (*reach)(void) = dlsym(last, "reach");
  printf("%d\n", reach());
  return 0;
}
#endif
