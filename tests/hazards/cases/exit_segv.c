// Recovers from one page fault in its own handler, restores the previous action
// and faults again. The first fault must be survived and the second be fatal.
// ends: SIGSEGV
// peak: 18874368
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

static void *page;

static void unprotect(int number) {
  (void)number;
  mprotect(page, 1, PROT_READ | PROT_WRITE);
}

int main(void) {
  struct sigaction action = {.sa_handler = unprotect}, previous;
  page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED && sigaction(SIGSEGV, &action, &previous) == 0);
  *(volatile char *)page = 1;
  CHECK(malloc(18 << 20));
  dprintf(STDOUT_FILENO, "recovered\n");
  CHECK(sigaction(SIGSEGV, &previous, NULL) == 0 && mprotect(page, 1, PROT_NONE) == 0);
  *(volatile char *)page = 2;
}
