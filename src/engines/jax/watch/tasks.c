/* All of XLA's thread pools are one class of Eigen's, which takes a task as a std::function. That
 * is put inside another, which knows the origin of the work. */
#include <string.h>

#include "engines/jax/watch/jax.h"
#include "facts/facts.h"
#include "guest/lock.h"
#include "loader/classes.h"
#include "loader/objects.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"
#include "record/threads/guard.h"

/* libstdc++'s std::function<void()>, which may be moved as bytes. */
struct function {
  void *data[2];
  bool (*manage)(void *to, const void *from, int operation);
  void (*invoke)(const void *data);
};
enum { GET_TYPE, GET_FUNCTOR, CLONE, DESTROY };

/* A std::type_info. */
struct type {
  const void *kind;
  const char *name;
};

enum { MAX_TASKS = 4096 }; /* any more run as they came */

static struct task {
  struct function inner;
  struct origin_of_work origin;
  bool is_execution;
  int copies;
  struct task *next_free;
} tasks[MAX_TASKS], *first_free;
static size_t used_count;
static struct lock lock;

/* Executions that have been scheduled and have not ended. Each schedules the next before it does.
 */
static int64_t executions, owed_steps;
static const struct op *owing;

static void pay_steps(int64_t count) {
  for (int64_t owed = LOAD(owed_steps); count && owed > 0;) {
    if (!__atomic_compare_exchange_n(&owed_steps, &owed, owed - 1, true, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
      continue;
    GUARDED(guard) facts_step();
    count--, owed--;
  }
}

/* This and end_execution each write and then read, in one total order, so one of them pays. */
void jax_owe_step(const struct op *op) {
  STORE(owing, op);
  __atomic_fetch_add(&owed_steps, 1, __ATOMIC_SEQ_CST);
  if (!__atomic_load_n(&executions, __ATOMIC_SEQ_CST)) pay_steps(INT64_MAX);
}

static void end_execution(const struct op *op) {
  bool is_last = !__atomic_sub_fetch(&executions, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&owed_steps, __ATOMIC_SEQ_CST))
    pay_steps(is_last ? INT64_MAX : op == LOAD(owing));
}

static void invoke(const void *data) {
  const struct task *task = *(struct task *const *)data;
  uint32_t earlier_stack = local.lent_python_stack;
  local.lent_python_stack = task->origin.python_stack;
  GUARDED(guard) tags_begin_borrowed(guard.thread, task->origin.op, (uintptr_t)task, false);
  task->inner.invoke(&task->inner);
  GUARDED(guard) tags_end_layer(guard.thread, (uintptr_t)task);
  local.lent_python_stack = earlier_stack;
  if (task->is_execution) end_execution(task->origin.op);
}

static bool manage(void *to, const void *from, int operation) {
  struct task *task = *(struct task *const *)from;
  if (operation < CLONE) return task->inner.manage(to, &task->inner, operation);
  if (operation == CLONE) {
    SHARED_ADD(task->copies, 1);
    *(struct task **)to = task;
  } else if (!__atomic_sub_fetch(&task->copies, 1, __ATOMIC_ACQ_REL)) { /* pairs with itself */
    task->inner.manage(&task->inner, &task->inner, DESTROY);
    GUARDED(guard) {
      lock_take(&lock);
      task->next_free = first_free;
      first_free = task;
      lock_release(&lock);
    }
  }
  return false;
}

/* Whether the task is one of the client's queue, whose only member is a pointer to a box. */
static bool is_queued_work(const struct function *function) {
  static void *known[2]; /* the last manager of each answer */
  if (LOAD(known[0]) == function->manage || LOAD(known[1]) == function->manage)
    return LOAD(known[1]) == function->manage;
  const struct type *type[2] = {0};
  function->manage(type, function, GET_TYPE);
  const char *name = *type ? (*type)->name : "";
  bool answer = strstr(name, "AnyInvocable") &&
                (strstr(name, "AsyncWorkRunner") || strstr(name, "EnqueueWork"));
  STORE(known[answer], function->manage);
  return answer;
}

static void wrap(struct thread *thread, struct function *function) {
  struct task task = {*function, {thread->tags.current}, .copies = 1};
  struct origin_of_work made;
  task.is_execution = is_queued_work(function) && jax_find_closure(function->data[0], &made);
  /* A thread that has only ended the execution before this one has no say. */
  bool is_own = !task.is_execution || !local.lent_python_stack;
  if (task.is_execution) task.origin = made;
  if (is_own && !task.origin.python_stack) task.origin.python_stack = sites_script_stack();
  if (!task.is_execution && !task.origin.op && !task.origin.python_stack) return;
  lock_take(&lock);
  struct task *slot = first_free               ? first_free
                      : used_count < MAX_TASKS ? &tasks[used_count++]
                                               : NULL;
  if (first_free) first_free = first_free->next_free;
  lock_release(&lock);
  if (!slot) return;
  *slot = task;
  if (task.is_execution) __atomic_fetch_add(&executions, 1, __ATOMIC_SEQ_CST);
  *function = (struct function){{slot}, manage, invoke};
}

typedef void schedule(void *pool, struct function *task, int first_thread, int end_thread);
enum { SCHEDULE, SCHEDULE_WITH_HINT, POOL_METHODS = 7 };
static schedule *real[2];

/* One of the two methods may call the other. */
static void see(struct function *task) {
  if (task->manage && task->invoke != invoke) GUARDED(guard) wrap(guard.thread, task);
}

static void on_schedule(void *pool, struct function *task) {
  see(task);
  real[SCHEDULE](pool, task, 0, 0);
}

static void on_schedule_with_hint(void *pool, struct function *task, int first, int end) {
  see(task);
  real[SCHEDULE_WITH_HINT](pool, task, first, end);
}

/* The name is compared last, since reading it makes more of the file resident. The count reads the
 * word after a table, which may be a sanitizer's padding. */
__attribute__((no_sanitize("address"))) static void **find_methods(
    const struct patch_image *image) {
  struct classes classes = classes_of(image);
  for (struct class_table table = {0}; classes_next(&classes, &table);) {
    size_t count = 0;
    while (count <= POOL_METHODS && patch_is_sealed(image, (uintptr_t)(table.methods + count)) &&
           patch_is_code(image, (uintptr_t)table.methods[count]))
      count++;
    if (count == POOL_METHODS &&
        classes_is(&table, "N5Eigen15ThreadPoolTemplIN3tsl6thread16EigenEnvironmentEEE"))
      return table.methods;
  }
  return NULL;
}

static void note_runtime(struct patch_import import, void *is_libstdcxx) {
  *(bool *)is_libstdcxx |= strcmp(import.name, "_ZSt25__throw_bad_function_callv") == 0;
}

bool jax_watch_tasks(const void *address) {
  const struct link_map *object = symbols_object_at(address);
  if (!object || !recorder.heap || real[SCHEDULE]) return real[SCHEDULE];
  bool is_libstdcxx = false;
  patch_each_import(object, note_runtime, &is_libstdcxx);
  struct patch_image image = patch_image_of(object);
  void **methods = is_libstdcxx ? find_methods(&image) : NULL;
  if (!methods || !patch_unseal(&image)) return false;
  memcpy(real, methods, sizeof real);
  methods[SCHEDULE] = on_schedule;
  methods[SCHEDULE_WITH_HINT] = on_schedule_with_hint;
  jax_watch_closures(&image);
  patch_seal(&image);
  return true;
}
