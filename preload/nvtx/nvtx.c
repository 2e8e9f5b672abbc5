/* NVTX is header-only: each binary's copy loads the library that NVTX_INJECTION64_PATH names, and
 * lets it fill in a table of callbacks. Only pushed ranges of the default domain become tags; named
 * domains are how libraries mark their own insides. Pushes and pops return what they do with no
 * tool. */
#include "nvtx/nvtx.h"

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "capture/writer.h"
#include "common/hook.h"
#include "guest/lock.h"
#include "guest/names.h"
#include "loader/environment.h"
#include "loader/symbols.h"
#include "nvtx/abi.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

#define VARIABLE "NVTX_INJECTION64_PATH"

/* A little over the limit, so that a long name is still seen to be long. */
enum { NAME_BYTES = CAPTURE_MAX_NAME + 9 };

/* A thread's open ranges, each with the tag's frame that it made. */
struct nvtx_ranges {
  uint64_t depth; /* may pass the limit */
  struct nvtx_range {
    struct tag_frame frame; /* no op if it made none */
    uint32_t place;
  } open[CAPTURE_MAX_DEPTH];
};

static THREAD_LOCAL struct nvtx_ranges *ranges;
static struct table ranges_by_slot, registered; /* under the registry lock */
static const char *claimed_by;

/* Threads that follow one another in a slot share the memory. */
static struct nvtx_ranges *ranges_of(const struct thread *thread) {
  if (LIKELY(ranges) || local.ended) return local.ended ? NULL : ranges;
  registry_lock();
  const struct table_entry *entry = table_find(&ranges_by_slot, (uintptr_t)thread);
  ranges = entry ? (struct nvtx_ranges *)entry->owner : private_alloc(sizeof *ranges);
  if (ranges && !entry)
    table_add(&ranges_by_slot, (struct table_entry){(uintptr_t)thread, 0, (uintptr_t)ranges});
  registry_unlock();
  if (!ranges) capture_lose(LOSS_NO_MEMORY);
  if (ranges) ranges->depth = 0;
  return ranges;
}

/* PyTorch's emit_nvtx numbers every call, which would make each one an op of its own. */
static const char *without_numbers(const char *name, char copy[NAME_BYTES]) {
  for (const char *at = name; at && (at = strchr(at, ',')) && at - name < NAME_BYTES; at++) {
    if (strncmp(at, ", seq = ", strlen(", seq = ")) != 0 &&
        strncmp(at, ", op_id = ", strlen(", op_id = ")) != 0)
      continue;
    *(char *)mempcpy(copy, name, (size_t)(at - name)) = 0;
    return copy;
  }
  return name;
}

static void open_range(struct thread *thread, const char *name) {
  struct nvtx_ranges *mine = ranges_of(thread);
  if (!mine) return;
  if (mine->depth++ >= CAPTURE_MAX_DEPTH) {
    capture_lose(LOSS_TOO_DEEP);
    return;
  }
  struct tags *tags = &thread->tags;
  struct nvtx_range *range = &mine->open[mine->depth - 1];
  *range = (struct nvtx_range){.place = tags->depth};
  char copy[NAME_BYTES];
  tags_push(thread, OP_TAG, without_numbers(name, copy));
  if (tags->depth > range->place) {
    range->frame = tags->frames[range->place];
  } else {
    tags_pop(thread); /* too deep to get a frame: undo the push's count */
  }
}

static bool is_same_call(const struct tag_frame *frame, const struct tag_frame *pushed) {
  /* A forked child's frames have lost their times. */
  return pushed->op && frame->timed == pushed->timed &&
         (frame->start_ns == pushed->start_ns || (capture_header->forked && frame->start_ns == 0));
}

/* Other tags may lie above the range's, and another pop may have taken it already. */
static void close_range(struct thread *thread) {
  struct nvtx_ranges *mine = ranges_of(thread);
  if (!mine) return;
  if (mine->depth == 0) {
    capture_lose(LOSS_EXTRA_POP);
    return;
  }
  if (--mine->depth >= CAPTURE_MAX_DEPTH) return;
  const struct nvtx_range *range = &mine->open[mine->depth];
  struct tags *tags = &thread->tags;
  /* The frame has moved down if a range below it has ended, as an autograd node's may. */
  uint32_t above = LESSER(range->place + 1, tags->depth);
  while (above && !is_same_call(&tags->frames[above - 1], &range->frame)) above--;
  if (!above) return;
  struct tag_frame *place = &tags->frames[above - 1], frame = *place;
  memmove(place, place + 1, (tags->depth - above) * sizeof frame);
  tags->frames[tags->depth - 1] = frame;
  uint64_t too_deep = tags->too_deep; /* those pushes are still owed their own pops */
  tags->too_deep = 0;
  tags_pop(thread);
  tags->too_deep = too_deep;
}

static const char *narrow(const wchar_t *wide, char text[NAME_BYTES]) {
  if (!wide) return NULL;
  size_t length = 0;
  for (; *wide && length + 4 < NAME_BYTES; wide++) {
    uint32_t code = (uint32_t)*wide <= 0x10FFFF ? (uint32_t)*wide : 0xFFFD;
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text[length++] = (char)((tail ? 0xFF80 >> tail : 0) | code >> 6 * tail);
    while (tail--) text[length++] = (char)(0x80 | (code >> 6 * tail & 0x3F));
  }
  text[length] = 0;
  return text;
}

static int push_text(const char *name) {
  GUARDED(guard) open_range(guard.thread, name);
  return ABI_NVTX_UNTRACKED;
}

static int push_wide(const wchar_t *name) {
  char text[NAME_BYTES] = "";
  return push_text(narrow(name, text));
}

/* A registered string's handle is our copy of it. */
static int push_event(const struct abi_nvtx_event *event) {
  int type = event && event->bytes >= sizeof *event ? event->message_type : 0;
  if (type == ABI_NVTX_MESSAGE_WIDE) return push_wide(event->message);
  bool has_text = type == ABI_NVTX_MESSAGE_TEXT || type == ABI_NVTX_MESSAGE_REGISTERED;
  return push_text(has_text ? event->message : "(unnamed range)");
}

static int pop(void) {
  GUARDED(guard) close_range(guard.thread);
  return ABI_NVTX_UNTRACKED;
}

/* With no tool a new domain is NULL, and a library that gets anything else may change its ways:
 * XLA then drops its own annotations. But NULL is also the default domain, so the ranges that such
 * a binary pushes by domain cannot be told apart, and are all ignored. These libraries only pass
 * their handle on. They get one, since they are often linked into a program with ranges of its own.
 */
static const char *const indifferent_domains[] = {
    "NCCL", "CCCL", "librmm", "libcudf", "cudf_python", "NVSHMEM", "raft", "cuvs", "libkvikio"};
static struct table binaries_with_domains; /* under the registry lock */
static bool any_binary_has_domains;
/* A bit for each range that is open by domain, the innermost lowest: whether it was ignored. */
static THREAD_LOCAL unsigned __int128 ignored_ranges;

static const void *create_domain(const char *name, const void *caller) {
  for (size_t i = 0; name && i < COUNT_OF(indifferent_domains); i++)
    if (strcmp(name, indifferent_domains[i]) == 0) return indifferent_domains[i];
  uintptr_t binary = (uintptr_t)symbols_object_at(caller);
  GUARDED(guard) {
    registry_lock();
    if (!table_find(&binaries_with_domains, binary))
      table_add(&binaries_with_domains, (struct table_entry){binary, 0, 1});
    STORE(any_binary_has_domains, true);
    registry_unlock();
  }
  return NULL;
}

static const void *create_text(const char *name) { return create_domain(name, CALLER); }

static const void *create_wide(const wchar_t *name) {
  char text[NAME_BYTES] = "";
  return create_domain(narrow(name, text), CALLER);
}

static bool has_domains(const void *caller) {
  static struct page_cache known;
  if (!LOAD(any_binary_has_domains)) return false;
  bool found = page_cache_get(&known, caller);
  if (!found) GUARDED(guard) {
      uintptr_t binary = (uintptr_t)symbols_object_at(caller);
      registry_lock();
      found = table_find(&binaries_with_domains, binary);
      registry_unlock();
      if (found) page_cache_put(&known, caller, 1);
    }
  return found;
}

static int push_in_domain(const void *domain, const struct abi_nvtx_event *event) {
  if (domain) return ABI_NVTX_UNTRACKED;
  bool ignored = has_domains(CALLER);
  ignored_ranges = ignored_ranges << 1 | ignored;
  return ignored ? ABI_NVTX_UNTRACKED : push_event(event);
}

/* A pop is often a tail call, so its caller does not show whose it is. */
static int pop_in_domain(const void *domain) {
  if (domain) return ABI_NVTX_UNTRACKED;
  bool ignored = ignored_ranges & 1;
  ignored_ranges >>= 1;
  return ignored ? ABI_NVTX_UNTRACKED : pop();
}

static const char *intern(const char *name) {
  size_t length = utf8_cut(name, NAME_BYTES);
  uint64_t key;
  char *copy = names_find(&registered, name, length, &key);
  if (copy) return copy;
  if (table_count(&registered) >= CAPTURE_MAX_OPS) {
    capture_lose(LOSS_TOO_MANY_OPS);
  } else if ((copy = private_alloc(length + 1))) {
    names_add(&registered, key, memcpy(copy, name, length));
    return copy;
  }
  return ops_overflow()->name;
}

static const char *register_text(const void *domain, const char *name) {
  (void)domain;
  const char *copy = NULL;
  if (!name) return NULL;
  GUARDED(guard) {
    registry_lock();
    copy = intern(name);
    registry_unlock();
  }
  return copy;
}

static const char *register_wide(const void *domain, const wchar_t *name) {
  char text[NAME_BYTES] = "";
  return register_text(domain, narrow(name, text));
}

static const struct {
  int module;
  unsigned slot;
  abi_nvtx_function function;
} callbacks[] = {
    {ABI_NVTX_CORE, ABI_NVTX_PUSH_EVENT, (abi_nvtx_function)push_event},
    {ABI_NVTX_CORE, ABI_NVTX_PUSH_TEXT, (abi_nvtx_function)push_text},
    {ABI_NVTX_CORE, ABI_NVTX_PUSH_WIDE, (abi_nvtx_function)push_wide},
    {ABI_NVTX_CORE, ABI_NVTX_POP, (abi_nvtx_function)pop},
    {ABI_NVTX_DOMAINS, ABI_NVTX_DOMAIN_PUSH, (abi_nvtx_function)push_in_domain},
    {ABI_NVTX_DOMAINS, ABI_NVTX_DOMAIN_POP, (abi_nvtx_function)pop_in_domain},
    {ABI_NVTX_DOMAINS, ABI_NVTX_REGISTER_TEXT, (abi_nvtx_function)register_text},
    {ABI_NVTX_DOMAINS, ABI_NVTX_REGISTER_WIDE, (abi_nvtx_function)register_wide},
    {ABI_NVTX_DOMAINS, ABI_NVTX_CREATE_TEXT, (abi_nvtx_function)create_text},
    {ABI_NVTX_DOMAINS, ABI_NVTX_CREATE_WIDE, (abi_nvtx_function)create_wide},
};

HOOK int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
  const struct abi_nvtx_callbacks *table = get_table(ABI_NVTX_CALLBACKS);
  bool wanted = false;
  GUARDED(guard) {
    wanted = table && recorder_has(FEATURE_NVTX);
    if (wanted) notes_attached("NVTX");
  }
  for (size_t i = 0; wanted && i < COUNT_OF(callbacks); i++) {
    abi_nvtx_function **slots;
    unsigned count;
    if (table->get_slots(callbacks[i].module, &slots, &count) && callbacks[i].slot < count &&
        slots[callbacks[i].slot])
      *slots[callbacks[i].slot] = callbacks[i].function;
  }
  return wanted;
}

void nvtx_warn_if_claimed(void) {
  if (claimed_by)
    notes_warn("nvtx_claimed", "NVTX ranges are not tags: " VARIABLE " gives them to %.300s.",
               claimed_by);
}

__attribute__((constructor(102))) static void claim(void) {
  bool wanted = false;
  GUARDED(guard) wanted = recorder_has(FEATURE_NVTX);
  if (!wanted) return;
  const char *path = symbols_object_at(&claimed_by)->l_name;
  const char *tool = options_find(environment_now(), VARIABLE);
  GUARDED(guard) {
    bool is_free = !tool || !*tool;
    if (!is_free && strcmp(basename(tool), basename(path)) == 0) continue;
    size_t bytes = sizeof VARIABLE "=" + strlen(is_free ? path : tool);
    char *assignment = private_alloc(bytes);
    if (!assignment) continue;
    (void)snprintf(assignment, bytes, VARIABLE "=%s", is_free ? path : tool);
    if (is_free) {
      environment_put(assignment);
    } else {
      claimed_by = assignment + sizeof VARIABLE;
    }
  }
}
