// Allocates as its arguments say, so that a test can spell out the run that it needs:
//
//   +a/b=1000  keeps 1000 bytes under the tags a and b     ~a=1000  frees them at once
//   @p/a=1000  keeps them in the pool p                    step     ends a step
//   *30        repeats what came before, 30 times in all   thread   has a second thread allocate
//   kill       dies by SIGKILL                             wait     says "ready", and reads stdin
//   exec       goes on as a program that is not watched    ops=500  allocates under 500 tags
//
// It pushes aten::x as an operator and a.b as a layer, but anything after a ' as a plain tag.
#include <memspy.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static enum memspy_kind kind_of(const char *name) {
  if (strncmp(name, "aten::", strlen("aten::")) == 0) return MEMSPY_OPERATOR;
  return strchr(name, '.') ? MEMSPY_LAYER : MEMSPY_TAG;
}

static void push(const char *name) {
  *name == '\'' ? memspy_op_push(name + 1) : memspy_op_push_as(name, kind_of(name));
}

static void allocate(const char *word) {
  static uintptr_t next_in_pool;
  char names[32 << 10];
  snprintf(names, sizeof names, "%s", word + 1);
  char *size = strrchr(names, '='), *rest = names;
  CHECK(size);
  *size++ = 0;
  size_t bytes = strtoull(size, NULL, 10), depth = 0;
  const char *pool = *word == '@' ? strsep(&rest, "/") : NULL;
  for (; rest && *rest; depth++) push(strsep(&rest, "/"));
  if (pool) {
    memspy_pool_alloc(pool, (void *)(next_in_pool += bytes), bytes);
  } else {
    void *block = malloc(bytes);
    if (*word == '~') free(block);
  }
  while (depth--) memspy_op_pop();
}

static void allocate_under_many_tags(long count) {
  for (long i = 0; i < count; i++) {
    char word[96];
    snprintf(word, sizeof word, "+Net.block%ld.conv/aten::op%ld/aten::empty=64", i / 8, i % 8);
    allocate(word);
  }
}

static void *in_thread(void *unused) {
  allocate("~thread=100");
  return unused;
}

static void obey(const char *word) {
  char byte;
  pthread_t thread;
  if (strchr("+~@", *word)) allocate(word);
  if (!strncmp(word, "ops=", 4)) allocate_under_many_tags(strtol(word + 4, NULL, 10));
  if (!strcmp(word, "step")) memspy_step();
  if (!strcmp(word, "kill")) raise(SIGKILL);
  if (!strcmp(word, "exec")) execle("/bin/true", "true", NULL, (char *[]){NULL});
  if (!strcmp(word, "thread"))
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
  if (!strcmp(word, "wait"))
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) >= 0);
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    for (long round = *argv[i] == '*' ? strtol(argv[i] + 1, NULL, 10) : 0; round > 1; round--)
      for (int j = 1; j < i; j++) obey(argv[j]);
    obey(argv[i]);
  }
  return 0;
}
