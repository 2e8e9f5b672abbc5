// Threads run one at a time and release their blocks only in thread_local and
// key destructors, the last block in the final round. Every round must run.
// peak: 8388608
#include <limits.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "check.h"

constexpr int kThreads = 20;
constexpr size_t kBlock = 4 << 20;
static pthread_key_t key;
static int calls;

struct Holder {
  char *block = new char[kBlock];
  ~Holder() { delete[] block; }
};

static void key_destructor(void *block) {
  std::free(block);
  if (++calls % PTHREAD_DESTRUCTOR_ITERATIONS != 0) pthread_setspecific(key, std::malloc(kBlock));
}

static void *work(void *) {
  thread_local Holder holder;
  holder.block[0] = 1;
  pthread_setspecific(key, std::malloc(kBlock));
  return nullptr;
}

int main() {
  CHECK(pthread_key_create(&key, key_destructor) == 0);
  for (int i = 0; i < kThreads; i++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, work, nullptr) == 0);
    pthread_join(thread, nullptr);
  }
  CHECK(calls == kThreads * PTHREAD_DESTRUCTOR_ITERATIONS);
  std::puts("ok");
}
