// A library's constructor, which runs before memspy's, adds a fork handler that allocates in the
// child. The parent's peak shows that the child changed none of its figures.
// plugin: linked
// peak: 4194304
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

extern void *workspace;

#ifdef PLUGIN
void *workspace;

static void in_child(void) { workspace = malloc(64 << 20); }

__attribute__((constructor)) static void construct(void) { pthread_atfork(NULL, NULL, in_child); }
#else
int main(void) {
  free(malloc(4 << 20));
  pid_t child = fork();
  if (child == 0) exit(!workspace);
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  puts("ok");
}
#endif
