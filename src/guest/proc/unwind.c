/* The unwinder is libgcc's, linked in as a private copy (-static-libgcc). Loading libgcc_s instead
 * would decide which libgcc_s the program's own plugins get, and would share the lock around the
 * frames that a JIT registers: a lock that is held across malloc, and that a fork leaves taken.
 *
 * The copy finds unwind tables through _Unwind_Find_FDE below. libgcc's own takes the loader's lock
 * before GCC 12. */
#include "guest/proc/unwind.h"

#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

#include "guest/proc/recent_traces.h"

/* Pointer encodings of .eh_frame, from the Linux Standard Base. */
enum { UDATA4 = 0x03, SDATA4 = 0x0b, DATAREL = 0x30 };

/* .eh_frame_hdr as linkers write it. Each offset counts from its start. */
struct frame_index {
  uint8_t version, section_encoding, count_encoding, entry_encoding;
  int32_t section;
  uint32_t count;
  struct {
    int32_t function, description;
  } entries[];
};

/* The start of an FDE whose addresses are relative and take 32 bits. */
struct frame_description {
  uint32_t length, distance_to_cie;
  int32_t function;
  uint32_t function_bytes;
};

/* Stands in for a missing table. Told of none, libgcc would read the code at the return address,
 * which may be unreadable or no address at all. */
static const struct {
  uint32_t cie_length, cie_id;
  uint8_t version, augmentation, code_alignment, data_alignment, return_column, no_operations[3];
  uint32_t length, distance_to_cie;
  uint64_t function, function_bytes;
} no_table = {.cie_length = 12, .version = 1, .length = 20, .distance_to_cie = 20};

struct frame_bases {
  void *text, *data, *function;
};

static const void *find_description(char *address, void **function) {
  struct dl_find_object object;
  if (_dl_find_object(address, &object) != 0) return NULL;
  char *base = object.dlfo_eh_frame;
  const struct frame_index *index = object.dlfo_eh_frame;
  if (!index || index->version != 1 || (index->section_encoding & 0x0f) != SDATA4 ||
      index->count_encoding != UDATA4 || index->entry_encoding != (DATAREL | SDATA4))
    return NULL;
  uint32_t low = 0, high = index->count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (base + index->entries[middle].function <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return NULL;
  char *start = base + index->entries[low - 1].function;
  const char *found = base + index->entries[low - 1].description;
  struct frame_description description;
  memcpy(&description, found, sizeof description);
  /* In a wider encoding, function_bytes is half of an address: 0 or all ones. */
  if (description.function_bytes > INT32_MAX || address >= start + description.function_bytes)
    return NULL;
  *function = start;
  return found;
}

INTERNAL const void *_Unwind_Find_FDE(void *address, struct frame_bases *bases);
const void *_Unwind_Find_FDE(void *address, struct frame_bases *bases) {
  *bases = (struct frame_bases){0};
  const void *description = find_description(address, &bases->function);
  return description ? description : &no_table.length;
}

struct walk {
  struct trace *trace;
  struct trail *trail; /* or NULL */
  struct dl_find_object own;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument) {
  struct walk *walk = argument;
  struct trace *trace = walk->trace;
  int interrupted;
  uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (!address) return _URC_END_OF_STACK;
  if (walk->trail && interrupted) walk->trail->start = 0;
  if (walk->trail) recent_traces_add_frame(walk->trail, address, _Unwind_GetCFA(context));
  if (!interrupted) address--; /* a return address may belong to the next line or function */
  bool own =
      address >= (uintptr_t)walk->own.dlfo_map_start && address < (uintptr_t)walk->own.dlfo_map_end;
  bool full = trace->count == UNWIND_MAX_FRAMES;
  if (!own && !full) trace->frames[trace->count++] = address;
  trace->truncated = full || !_Unwind_GetRegionStart(context);
  return trace->truncated ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void unwind_trace(struct trace *trace, bool is_frequent) {
  uintptr_t start = (uintptr_t)__builtin_frame_address(0);
  if (is_frequent && recent_traces_find(start, trace)) return;
  struct walk walk = {trace, is_frequent ? recent_traces_begin(start) : NULL};
  trace->count = 0;
  trace->truncated = false;
  if (_dl_find_object((void *)&no_table, &walk.own) == 0) _Unwind_Backtrace(visit, &walk);
  if (walk.trail) recent_traces_end(walk.trail, trace);
}

struct visitor {
  bool (*visit)(const struct unwound_frame *frame, void *context);
  void *context;
};

static _Unwind_Reason_Code pass_on(struct _Unwind_Context *context, void *argument) {
  const struct visitor *visitor = argument;
  struct unwound_frame frame = {_Unwind_GetIP(context), _Unwind_GetCFA(context),
                                _Unwind_GetRegionStart(context)};
  bool goes_on = frame.address && frame.function && visitor->visit(&frame, visitor->context);
  return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void unwind_each(bool (*visit_frame)(const struct unwound_frame *frame, void *context),
                 void *context) {
  _Unwind_Backtrace(pass_on, &(struct visitor){visit_frame, context});
}
