// Coroutines allocate on 16 KiB stacks that are filled with junk and fenced by
// guard pages. Each must run all of its turns with its block intact.
// peak: 16777216
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum { COUNT = 8, TURNS = 20, STACK = 16 << 10 };
static ucontext_t scheduler, contexts[COUNT];
static int finished;

static void body(int id) {
  char *block = malloc(2 << 20);
  for (int turn = 0; turn < TURNS; turn++) {
    block[turn] = (char)id;
    free(malloc(100 * turn));
    swapcontext(&contexts[id], &scheduler);
    CHECK(block[turn] == id);
  }
  free(block);
  finished++;
}

static void create(int id) {
  size_t page = getpagesize();
  char *area = mmap(NULL, STACK + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(area != MAP_FAILED && mprotect(area + page, STACK, PROT_READ | PROT_WRITE) == 0);
  getcontext(&contexts[id]);
  contexts[id].uc_stack = (stack_t){.ss_sp = memset(area + page, 0x58, STACK), .ss_size = STACK};
  contexts[id].uc_link = &scheduler;
  makecontext(&contexts[id], (void (*)(void))body, 1, id);
}

int main(void) {
  for (int id = 0; id < COUNT; id++) create(id);
  for (int i = 0; i < COUNT * (TURNS + 1); i++) swapcontext(&scheduler, &contexts[i % COUNT]);
  CHECK(finished == COUNT);
  puts("ok");
}
