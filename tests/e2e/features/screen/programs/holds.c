/* Holds memory of the kinds that its arguments name, as KIND=MIB, and prints its RSS in bytes. */
#include <alloca.h>
#include <fcntl.h>
#include <memspy.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, SMALL = 4000 };

static void *volatile kept;
static void **to_free;
static sem_t ready;

static void *use_stack(void *bytes) {
  kept = memset(alloca((size_t)bytes), 1, (size_t)bytes);
  sem_post(&ready);
  for (;;) pause();
  return NULL;
}

static int make_file(const char *name, size_t bytes) {
  int fd = open(name, O_RDWR | O_CREAT, 0600);
  CHECK(fd >= 0 && ftruncate(fd, (off_t)bytes) == 0);
  return fd;
}

static void read_all(const volatile char *start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 4096) (void)start[at];
}

static void load_weights(size_t bytes, int copies) {
  char *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, make_file("model.gguf", bytes), 0);
  read_all(file, bytes);
  if (!copies) return;
  kept = memcpy(malloc(bytes), file, bytes);
  munmap(file, bytes);
}

static void hold(const char *kind, size_t bytes, int number) {
  if (!strcmp(kind, "heap")) kept = memset(malloc(bytes), 1, bytes); /* heap */
  if (!strcmp(kind, "untouched")) kept = malloc(bytes);              /* untouched */
  for (size_t at = 0; !strcmp(kind, "small") && at < bytes; at += SMALL)
    kept = memset(malloc(SMALL), 1, SMALL); /* small */
  for (size_t at = 0; !strcmp(kind, "freed") && at < bytes; at += SMALL) {
    void **block = memset(malloc(SMALL), 1, SMALL);
    *block = to_free;
    to_free = block;
  }
  if (!strcmp(kind, "freed")) kept = malloc(SMALL); /* so that the heap cannot shrink */
  if (!strcmp(kind, "mapping"))
    memset(mmap(NULL, bytes, RW, ANONYMOUS, -1, 0), 1, bytes); /* mapping */
  if (!strcmp(kind, "file")) {
    int fd = make_file("data.bin", bytes);
    read_all(mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0), bytes); /* file */
  }
  if (!strcmp(kind, "shared")) {
    int fd = memfd_create("batch", 0);
    CHECK(ftruncate(fd, (off_t)bytes) == 0);
    memset(mmap(NULL, bytes, RW, MAP_SHARED, fd, 0), 1, bytes); /* shared */
  }
  if (!strcmp(kind, "reserved")) {
    char tag[32];
    snprintf(tag, sizeof tag, "reservation %d", number);
    memspy_op_push(tag);
    kept = mmap(NULL, bytes, RW, ANONYMOUS | MAP_NORESERVE, -1, 0);
    memspy_op_pop();
  }
  if (!strcmp(kind, "stack")) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * bytes);
    CHECK(pthread_create(&thread, &attributes, use_stack, (void *)bytes) == 0);
    sem_wait(&ready);
  }
  if (!strcmp(kind, "weights") || !strcmp(kind, "copied")) load_weights(bytes, *kind == 'c');
}

int main(int argc, char **argv) {
  sem_init(&ready, 0, 0);
  for (int i = 1; i < argc; i++) {
    char *size = strchr(argv[i], '=');
    *size++ = 0;
    hold(argv[i], strtoul(size, NULL, 10) << 20, i);
  }
  for (void **next; to_free; to_free = next) {
    next = *to_free;
    free(to_free);
  }
  long pages;
  CHECK(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
  printf("%ld\n", pages * getpagesize());
}
