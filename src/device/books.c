#include "device/books.h"

#include <pthread.h>

#include "device/api.h"
#include "device/machine.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct books {
  int64_t used_bytes, most_used_bytes;
  struct allowance allowances[ALLOWANCE_KINDS];
  int64_t highest_bytes; /* of most_bytes */
} devices[DEVICE_MAX_COUNT];
static int captures;

void books_lock(void) { pthread_mutex_lock(&lock); }
void books_unlock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void start(void) {
  pthread_atfork(books_lock, books_unlock, books_unlock);
}

/* The level if every allowance is at its highest. A job that stays below the capacity by this
 * measure surely fits, so this is where its cache must give way. */
static int64_t most_bytes(const struct books *books) {
  int64_t bytes = books->used_bytes;
  for (int kind = 0; kind < ALLOWANCE_KINDS; kind++) bytes += books->allowances[kind].most_bytes;
  return bytes;
}

static struct device_level level_of(const struct books *books) {
  struct device_level level = {books->used_bytes};
  for (int kind = 0; kind < ALLOWANCE_KINDS; kind++) {
    struct allowance allowance = books->allowances[kind];
    level.allowance_bytes[kind] = (allowance.least_bytes + allowance.most_bytes) / 2;
    level.doubt_bytes += allowance.most_bytes - level.allowance_bytes[kind];
  }
  return level;
}

void books_count_captures(int change) { SHARED_ADD(captures, change); }

bool books_take(int ordinal, size_t bytes) {
  bool would_retry =
      !LOAD(captures) && &memspy_device_listener && memspy_device_listener.would_retry(ordinal);
  int64_t capacity_bytes = machine_get()->capacity_bytes;
  struct books *books = &devices[ordinal];
  books_lock();
  bool is_granted = !would_retry || most_bytes(books) + (int64_t)bytes <=
                                        GREATER(capacity_bytes, books->highest_bytes);
  if (is_granted) books->used_bytes += (int64_t)bytes;
  books_unlock();
  return is_granted;
}

void books_give_back(int ordinal, size_t bytes) {
  books_lock();
  devices[ordinal].used_bytes -= (int64_t)bytes;
  books_unlock();
}

void books_note_peak(int ordinal) {
  int index = machine_get()->indexes[ordinal];
  struct books *books = &devices[ordinal];
  books_lock();
  books->most_used_bytes = GREATER(books->most_used_bytes, books->used_bytes);
  if (most_bytes(books) > books->highest_bytes) {
    books->highest_bytes = most_bytes(books);
    struct device_level level = level_of(books);
    TELL(peak, index, ordinal, &level);
  }
  books_unlock();
}

void books_allow(int ordinal, enum device_allowance kind, struct allowance allowance, int sign) {
  books_lock();
  devices[ordinal].allowances[kind].least_bytes += sign * allowance.least_bytes;
  devices[ordinal].allowances[kind].most_bytes += sign * allowance.most_bytes;
  books_unlock();
  books_note_peak(ordinal);
}

void books_allow_at_least(int ordinal, enum device_allowance kind, struct allowance allowance) {
  books_lock();
  struct allowance *now = &devices[ordinal].allowances[kind];
  if (allowance.most_bytes > now->most_bytes) *now = allowance;
  books_unlock();
  books_note_peak(ordinal);
}

int64_t books_given_bytes(int ordinal, bool at_most) {
  books_lock();
  int64_t bytes = at_most ? devices[ordinal].most_used_bytes : devices[ordinal].used_bytes;
  books_unlock();
  return bytes;
}

void books_restart_most_given(int ordinal) {
  books_lock();
  devices[ordinal].most_used_bytes = devices[ordinal].used_bytes;
  books_unlock();
}

int64_t books_used_bytes(int ordinal) {
  books_lock();
  int64_t bytes = most_bytes(&devices[ordinal]) - level_of(&devices[ordinal]).doubt_bytes;
  books_unlock();
  return bytes ? LESSER(bytes, machine_get()->capacity_bytes) : 0;
}
