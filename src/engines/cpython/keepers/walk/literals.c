/* The evidence, cheapest first:
 * - A name or constant of the user's live code has the same text.
 * - One of the user's source files holds it. The code of a module's top level is freed once it has
 *   run, and that of the main script before the look at exit.
 * - It is the very object that is a name or constant of a library's code. The same text would not
 *   do there, since libraries hold nearly every common word. */
#include "engines/cpython/keepers/walk/literals.h"

#include <string.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "engines/cpython/interpreter/frames.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/roots.h"
#include "engines/cpython/keepers/walk/types.h"
#include "engines/cpython/stacks/record_names.h"
#include "guest/private_memory.h"

enum {
  TEXT_BYTES = 112,       /* more than a chain shows of a name */
  MAX_DEPTH = 7,          /* from a module: a class, its dict, a decorator or two, and the code */
  MAX_WRAPPER_FIELDS = 8, /* a wrapper with more references is a cache */
  MAX_SOURCE_BYTES = 2 << 20,
  LOOK_LIMIT_NS =
      500000000, /* of CPU time, which reads a large framework's code several times over */
};

static struct {
  uintptr_t object;
  char text[TEXT_BYTES];
  bool is_found, in_users_modules, in_users_code;
  uintptr_t *seen; /* the latest object with each hash, so that little is read twice */
  char *source;
} wanted;

enum { SEEN_COUNT = 1 << 15, SCRATCH_BYTES = SEEN_COUNT * sizeof(uintptr_t) + MAX_SOURCE_BYTES };

static char path[PYTHON_MAX_PATH];
static char known_literals[64][TEXT_BYTES];
static uintptr_t known_data[16]; /* in this look */
static size_t literal_count, data_count;
static int64_t time_left_ns;

void literals_forget(void) {
  memset(known_data, 0, sizeof known_data);
  time_left_ns = LOOK_LIMIT_NS;
}

static void read_text(uintptr_t text, char *to, size_t capacity) {
  python_read_text(&(struct python_reader){PYTHON_DIRECT}, text, to, capacity);
}

static size_t length_of(uintptr_t text) { return word_at(text + python_layout.text_length); }

static bool is_wanted(uintptr_t object) {
  if (object == wanted.object) return true;
  if (!wanted.in_users_code || !object_is_text(object) ||
      length_of(object) != length_of(wanted.object))
    return false;
  char text[TEXT_BYTES];
  read_text(object, text, sizeof text);
  return strcmp(text, wanted.text) == 0;
}

static bool goes_on(void) { return !wanted.is_found && graph_spend(1); }

static bool is_code(uintptr_t object) {
  return type_of(object)->address == (uintptr_t)python_api.code_type;
}

static void search_code(uintptr_t code, int depth);

static void search_constants(uintptr_t tuple, int depth) {
  size_t count;
  const uintptr_t *items = tuple_items(tuple, &count);
  for (size_t i = 0; i < count && goes_on(); i++) {
    wanted.is_found = is_wanted(items[i]);
    if (depth && is_code(items[i])) search_code(items[i], depth - 1);
    if (depth && type_of(items[i])->shape == SHAPE_TUPLE) search_constants(items[i], depth - 1);
  }
}

static void search_code(uintptr_t code, int depth) {
  const uint16_t lists[] = {python_layout.code_names, python_layout.code_locals};
  for (size_t list = 0, count; list < COUNT_OF(lists); list++) {
    const uintptr_t *names = tuple_items(word_at(code + lists[list]), &count);
    for (size_t i = 0; i < count && goes_on(); i++) wanted.is_found = is_wanted(names[i]);
  }
  search_constants(word_at(code + python_layout.code_constants), depth);
}

/* The user's modules also hold functions that they have imported. */
static void search_function(uintptr_t code) {
  wanted.in_users_code = false;
  if (wanted.in_users_modules) {
    read_text(word_at(code + python_layout.code_file), path, sizeof path);
    enum python_origin origin = python_origin_of(path);
    wanted.in_users_code = origin == PYTHON_USER || origin == PYTHON_GENERATED;
  }
  search_code(code, MAX_DEPTH);
}

static void search_definition(uintptr_t object, int depth);

static void search_namespace(uintptr_t dict, int depth) {
  void *key, *value;
  for (ssize_t at = 0;
       dict && goes_on() && python_api.PyDict_Next((void *)dict, &at, &key, &value);)
    search_definition((uintptr_t)value, depth);
}

struct wrapper {
  int depth, fields;
};

static int search_field(void *child, void *context) {
  struct wrapper *wrapper = context;
  search_definition((uintptr_t)child, wrapper->depth);
  return ++wrapper->fields == MAX_WRAPPER_FIELDS;
}

/* Follows only what leads to code: functions, their closures, classes and descriptors. */
static void search_definition(uintptr_t object, int depth) {
  struct type type = *type_of(object);
  bool is_wrapper = type.shape == SHAPE_CELL || type.slots->get;
  if (!depth-- || (!is_wrapper && type.shape != SHAPE_CLASS)) return;
  uintptr_t *seen = &wanted.seen[(object * 0x9E3779B97F4A7C15 >> 40) % SEEN_COUNT];
  if (*seen == object) return;
  *seen = object;
  if (type.shape == SHAPE_FUNCTION) {
    search_function((uintptr_t)python_api.PyFunction_GetCode((void *)object));
    uintptr_t closure = (uintptr_t)python_api.PyFunction_GetClosure((void *)object);
    size_t count = 0;
    const uintptr_t *cells = closure ? tuple_items(closure, &count) : NULL;
    for (size_t i = 0; i < count; i++) search_definition(cells[i], depth);
    return;
  }
  search_namespace(object_dict(object), depth);
  if (type.shape != SHAPE_CLASS && type.slots->traverse &&
      python_api.PyObject_GC_IsTracked((void *)object))
    type.slots->traverse((void *)object, search_field, &(struct wrapper){depth});
}

static void search_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)module, (void)name;
  if (is_users == wanted.in_users_modules) search_namespace(globals, MAX_DEPTH);
}

static void search_frame(uintptr_t frame, const void *function, bool is_users) {
  (void)function, (void)is_users;
  search_function(python_read_frame(&(struct python_reader){PYTHON_DIRECT}, frame).code);
}

static bool is_in_word(char c) {
  return c == '_' || c & 0x80 || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* Between quotes or, if it is a name, as a word. */
static bool source_holds_wanted(const char *source) {
  size_t length = strlen(wanted.text);
  bool is_name = *wanted.text < '0' || *wanted.text > '9';
  for (size_t i = 0; i < length; i++) is_name &= is_in_word(wanted.text[i]);
  for (const char *at = source; length && (at = strstr(at, wanted.text)); at++) {
    char before = (char)(at > source ? at[-1] : '\n'), after = at[length];
    if (is_name ? !is_in_word(before) && !is_in_word(after)
                : before == after && strchr("'\"", before))
      return true;
  }
  return false;
}

/* A script may have come from a pipe, which is the program's to read. */
static void search_source(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)name;
  uintptr_t file = module && is_users && goes_on() ? roots_file_of(globals) : 0;
  if (!file) return;
  read_text(file, path, sizeof path);
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return;
  ssize_t bytes = sys_read_file(path, wanted.source, MAX_SOURCE_BYTES);
  wanted.is_found = bytes > 0 && source_holds_wanted(wanted.source);
  graph_spend((unsigned)GREATER(bytes, 0));
}

static void search_everywhere(void) {
  wanted.in_users_modules = true;
  roots_each(&(struct root_visitor){search_frame, search_module});
  if (goes_on() && !sys_is_restricted())
    roots_each(&(struct root_visitor){.module = search_source});
  wanted.in_users_modules = false;
  if (goes_on()) roots_each(&(struct root_visitor){.module = search_module});
}

/* The compiler interns every name. A key of globals() that is data is not interned. */
static bool is_interned(uintptr_t text) {
  return *(const uint8_t *)(text + (python_layout.text_kind_bit - 2U) / 8) & 3;
}

bool literals_include(uintptr_t text, bool names_a_global) {
  if (names_a_global && is_interned(text)) return true;
  read_text(text, wanted.text, sizeof wanted.text);
  for (size_t i = 0; i < LESSER(literal_count, COUNT_OF(known_literals)); i++)
    if (strcmp(known_literals[i], wanted.text) == 0) return true;
  for (size_t i = 0; i < COUNT_OF(known_data); i++)
    if (known_data[i] == text) return false;
  if (time_left_ns <= 0 || !(wanted.seen = private_map(SCRATCH_BYTES))) return false;

  wanted.source = (char *)(wanted.seen + SEEN_COUNT);
  wanted.object = text;
  wanted.is_found = false;
  time_left_ns -= graph_run_apart(search_everywhere, time_left_ns);
  private_unmap(wanted.seen, SCRATCH_BYTES);
  if (wanted.is_found) {
    memcpy(known_literals[literal_count++ % COUNT_OF(known_literals)], wanted.text, TEXT_BYTES);
  } else {
    known_data[data_count++ % COUNT_OF(known_data)] = text;
  }
  return wanted.is_found;
}
