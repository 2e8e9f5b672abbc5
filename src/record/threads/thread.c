#include "record/threads/thread.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "guest/local.h"
#include "guest/lock.h"
#include "record/ledger/state.h"

/* glibc's pthread_setspecific allocates for keys from here on. */
enum { FIRST_ALLOCATING_KEY = 32 };

static struct thread *threads;
static pthread_key_t end_key;
static bool has_end_key;
HOT_DATA uint32_t thread_shortcut_epoch = 1;

void thread_start(void (*at_end)(void *thread)) {
  /* With the heap watched this runs at the first malloc, when few keys are taken. */
  has_end_key = pthread_key_create(&end_key, at_end) == 0 &&
                (end_key < FIRST_ALLOCATING_KEY || !recorder.host.watches_heap);
}

/* A thread whose first call came after its destructors never gave its slot back. A new thread
 * with its thread-local data at the same address proves that it is gone. */
static struct thread *claim_free_slot(void) {
  for (struct thread *thread = ACQUIRE(threads); thread; thread = thread->next) {
    const void *owner = LOAD(thread->owner);
    /* Acquire pairs with thread_release. */
    if ((!owner || owner == &local) &&
        __atomic_compare_exchange_n(&thread->owner, &owner, &local, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
      return thread;
  }
  return NULL;
}

struct thread *thread_acquire(void) {
  struct thread *thread = claim_free_slot();
  if (!thread) {
    if (!(thread = private_alloc(ROUND_UP(sizeof *thread, 64)))) return NULL;
    thread->owner = &local;
    cells_clear(&thread->heap.cells);
    registry_lock();
    thread->next = threads;
    PUBLISH(threads, thread);
    registry_unlock();
  }
  tags_clear(thread);
  if (!local.ended) {
    local.errno_at = &errno;
    local.thread = thread;
    if (has_end_key) pthread_setspecific(end_key, thread);
  }
  return thread;
}

void thread_release(struct thread *thread) {
  local.thread = NULL;
  PUBLISH(thread->owner, NULL);
}

int64_t thread_rough_level(const struct space *space) {
  int64_t level = LOAD(space->record->live_bytes);
  const struct ledger *own = space != recorder.heap ? &space->ledger
                             : local.thread         ? &local.thread->heap
                                                    : NULL;
  const struct capture_ledger *record = own ? LOAD(own->record) : NULL;
  return record ? level + LOAD(record->bytes.value) - LOAD(record->bytes.published) : level;
}

static void forget_shortcuts(struct thread *thread) {
  for (struct shortcut *shortcut = thread->shortcuts;
       shortcut < thread->shortcuts + THREAD_SHORTCUTS; shortcut++)
    if (__atomic_load_n(&shortcut->key, __ATOMIC_SEQ_CST)) STORE(shortcut->key, 0);
}

void thread_set_shortcut(struct thread *thread, const void *caller, struct capture_cell *cell,
                         uint32_t epoch) {
  struct op_use *use = thread->tag_use;
  if (use) {
    use->cell = cell;
    use->row = cell->row;
    use->epoch = epoch;
    return;
  }
  /* Each side writes, and then reads what the other writes, in one total order. So either the
   * thread that forgets sees the new key, or this one sees the new epoch. */
  struct shortcut *shortcut = thread_page_shortcut(thread, caller);
  shortcut->cell = cell;
  __atomic_store_n(&shortcut->key, thread_page_key(caller), __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&thread_shortcut_epoch, __ATOMIC_SEQ_CST) != epoch) STORE(shortcut->key, 0);
}

/* Epochs are odd, so the count never comes round to 0. */
static void next_epoch(void) { __atomic_fetch_add(&thread_shortcut_epoch, 2, __ATOMIC_SEQ_CST); }

void thread_forget_shortcuts(void) {
  next_epoch();
  for (struct thread *thread = ACQUIRE(threads); thread; thread = thread->next)
    forget_shortcuts(thread);
}

void thread_restart(void) {
  next_epoch();
  for (struct thread *thread = threads; thread; thread = thread->next) {
    thread->heap = (struct ledger){0};
    cells_clear(&thread->heap.cells);
    forget_shortcuts(thread);
    tags_restart(thread);
  }
}
