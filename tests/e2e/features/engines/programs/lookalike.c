/* A library that has the names by which engines are noticed, and is none of them. */
#include <stdio.h>
#include <stdlib.h>

void *ggml_backend_buft_alloc_buffer(void *type, size_t bytes);
const void *OrtGetApiBase(void);

void *ggml_backend_buft_alloc_buffer(void *type, size_t bytes) {
  printf("a buffer of %s, %zu\n", (const char *)type, bytes);
  return malloc(bytes);
}

const void *OrtGetApiBase(void) {
  puts("asked for the API");
  return NULL;
}
