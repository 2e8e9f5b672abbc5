/* A label is a kernel's qualified name with the template arguments that say what it does, as in
 * at::native::vectorized_elementwise_kernel<CUDAFunctor_add, float>. A real demangler would need
 * libstdc++ and malloc, and its result would not fit a table. This reads just enough of the Itanium
 * C++ ABI to find the names, types and numbers among the arguments. */
#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "features/cuda/model.h"

enum { MAX_WORDS = 2, MAX_NUMBERS = 4, MAX_NESTING = 64, MIN_NAME_COLUMNS = 12 };

struct word {
  const char *text;
  int length;
};

struct parts {
  const char *at;
  struct word words[MAX_WORDS], type, numbers[MAX_NUMBERS];
  size_t word_count, number_count;
  int nesting;
};

/* How the arguments begin that all of a family's kernels share. */
static const char *const plumbing[] = {
    "__nv_",      "_GLOBAL__N",       "gpu_kernel",    "array",         "Array",
    "tuple",      "OffsetCalculator", "TrivialOffset", "LoadWith",      "StoreWith",
    "ReduceOp",   "AUnaryFunctor",    "BUnaryFunctor", "BinaryFunctor", "TensorList",
    "TensorInfo", "func_wrapper_t",   "ScalarType"};
static const char *const named_types[] = {"Half",       "BFloat16", "complex",
                                          "Float8_",    "__half",   "half_t",
                                          "bfloat16_t", "float_e",  "__nv_bfloat16"};
static const char *const builtin_types[26] = {
    ['a' - 'a'] = "int8",   ['b' - 'a'] = "bool",  ['d' - 'a'] = "double", ['f' - 'a'] = "float",
    ['h' - 'a'] = "uint8",  ['i' - 'a'] = "int",   ['j' - 'a'] = "uint32", ['l' - 'a'] = "int64",
    ['m' - 'a'] = "uint64", ['s' - 'a'] = "int16", ['t' - 'a'] = "uint16"};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

static bool starts_as_any(struct word word, const char *const *starts, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strlen(starts[i]) <= (size_t)word.length &&
        strncmp(word.text, starts[i], strlen(starts[i])) == 0)
      return true;
  return false;
}

/* A length-prefixed name. If there is none, its length is 0 and `at` does not move. */
static struct word read_identifier(const char **at) {
  size_t length = 0;
  const char *text = *at;
  for (; is_digit(*text) && length <= CAPTURE_MAX_KERNEL_NAME; text++)
    length = length * 10 + (size_t)(*text - '0');
  if (!length || strnlen(text, length) < length) return (struct word){0};
  *at = text + length;
  return (struct word){text, (int)length};
}

static void keep_name(struct parts *parts, struct word word) {
  if (!word.length) return;
  if (starts_as_any(word, named_types, COUNT_OF(named_types))) {
    /* An int before it is more likely an index than the data. */
    if (!parts->type.length || parts->type.text == builtin_types['i' - 'a']) parts->type = word;
    return;
  }
  if (parts->word_count == MAX_WORDS || starts_as_any(word, plumbing, COUNT_OF(plumbing))) return;
  for (size_t i = 0; i < parts->word_count; i++)
    if (parts->words[i].length == word.length &&
        memcmp(parts->words[i].text, word.text, (size_t)word.length) == 0)
      return;
  parts->words[parts->word_count++] = word;
}

static bool accept(struct parts *parts, char c) {
  bool found = *parts->at == c;
  parts->at += found;
  return found;
}

static void skip_past(struct parts *parts, char c) {
  parts->at = strchrnul(parts->at, c);
  accept(parts, c);
}

/* Whether a list has ended, which reads its E. */
static bool ends(struct parts *parts) { return !*parts->at || accept(parts, 'E'); }

/* The parameters of the function around a lambda say nothing of the kernel; the lambda's own give
 * its type of data. */
enum keep { KEEP_NOTHING, KEEP_TYPES, KEEP_ALL };

/* NOLINTBEGIN(misc-no-recursion): the grammar nests, and MAX_NESTING bounds it */
static void read_item(struct parts *parts, enum keep keep);

static void read_list(struct parts *parts, enum keep keep) {
  while (!ends(parts)) read_item(parts, keep);
}

static void keep_word(struct parts *parts, struct word word, enum keep keep) {
  if (keep == KEEP_ALL ||
      (keep == KEEP_TYPES && starts_as_any(word, named_types, COUNT_OF(named_types))))
    keep_name(parts, word);
}

/* Of a::b::c<...> only c is kept. */
static void read_qualified(struct parts *parts, enum keep keep) {
  struct word last = {0};
  while (!ends(parts)) {
    struct word next = read_identifier(&parts->at);
    if (next.length) {
      last = next;
    } else if (*parts->at == 'I') {
      keep_word(parts, last, keep);
      last.length = 0;
      read_item(parts, keep);
    } else if (strchr("SUT", *parts->at)) {
      read_item(parts, keep);
    } else {
      parts->at++; /* a qualifier, or a letter of an operator's name */
    }
  }
  keep_word(parts, last, keep);
}

/* A function's name, and then its signature. */
static void read_function(struct parts *parts, enum keep keep) {
  read_item(parts, keep);
  if (*parts->at == 'I') read_item(parts, keep);
  read_list(parts, KEEP_NOTHING);
}

static void read_literal(struct parts *parts, enum keep keep) {
  if (accept(parts, '_') && accept(parts, 'Z')) {
    read_function(parts, keep);
    return;
  }
  read_item(parts, KEEP_NOTHING);
  struct word number = {parts->at, (int)strspn(parts->at, "0123456789")};
  if (keep == KEEP_ALL && number.length && parts->number_count < MAX_NUMBERS)
    parts->numbers[parts->number_count++] = number;
  skip_past(parts, 'E');
}

static void read_marked(struct parts *parts, char mark, enum keep keep) {
  switch (mark) {
    case 'N':
      read_qualified(parts, keep);
      break;
    case 'L':
      read_literal(parts, keep);
      break;
    case 'I':
    case 'J':
      read_list(parts, keep);
      break;
    case 'F':
      read_list(parts, parts->word_count ? LESSER(keep, KEEP_TYPES) : KEEP_NOTHING);
      break;
    case 'X': /* an expression, of which only the address of a function matters */
      if (strncmp(parts->at, "ad", 2) == 0) parts->at += 2;
      read_list(parts, keep);
      break;
    case 'Z': /* a name inside a function */
      read_function(parts, keep);
      read_item(parts, keep);
      break;
    case 'U': /* a lambda */
      if (accept(parts, 'l')) read_list(parts, LESSER(keep, KEEP_TYPES));
      skip_past(parts, '_');
      break;
    case 'S': /* std, or a reference to an earlier name */
      if (accept(parts, 't')) {
        read_identifier(&parts->at);
      } else if (is_lower(*parts->at)) {
        parts->at++;
      } else {
        skip_past(parts, '_');
      }
      break;
    case 'T':
    case 'A':
      skip_past(parts, '_');
      break;
    case 'D':
      parts->at += *parts->at != 0;
      break;
    default:
      if (keep != KEEP_NOTHING && !parts->type.length && is_lower(mark) &&
          builtin_types[mark - 'a'])
        parts->type =
            (struct word){builtin_types[mark - 'a'], (int)strlen(builtin_types[mark - 'a'])};
  }
}

static void read_item(struct parts *parts, enum keep keep) {
  if (parts->nesting == MAX_NESTING) parts->at += strlen(parts->at);
  if (!*parts->at) return;
  struct word word = read_identifier(&parts->at);
  if (word.length) {
    keep_word(parts, word, keep);
    return;
  }
  parts->nesting++;
  read_marked(parts, *parts->at++, keep);
  parts->nesting--;
}
/* NOLINTEND(misc-no-recursion) */

static void add_words(struct buffer *list, const struct word *words, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (words[i].length)
      buffer_printf(list, "%s%.*s", list->length ? ", " : "", words[i].length, words[i].text);
}

/* Each level is used only for kernels whose labels are the same at the one before. */
enum detail { DETAIL_WORDS, DETAIL_NUMBERS, DETAIL_DIGEST, DETAIL_LEVELS };

static uint32_t digest(const char *name) {
  uint32_t hash = 2166136261;
  for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 16777619;
  return hash >> 8;
}

static const char *label_of(struct arena *arena, const char *name, enum detail detail) {
  if (strncmp(name, "_Z", 2) != 0) return name;
  struct parts parts = {.at = name + 2};
  bool nested = accept(&parts, 'N');
  struct buffer label = {.arena = arena}, arguments = {.arena = arena};
  while (nested || !label.length) {
    accept(&parts, 'L');
    struct word word = read_identifier(&parts.at);
    if (!word.length) break;
    if (strncmp(word.text, "_GLOBAL__N", strlen("_GLOBAL__N")) != 0) /* an unnamed namespace */
      buffer_printf(&label, "%s%.*s", label.length ? "::" : "", word.length, word.text);
  }
  if (!label.length || (nested && *parts.at != 'I' && *parts.at != 'E')) return name;
  if (accept(&parts, 'I')) {
    read_list(&parts, KEEP_ALL);
    add_words(&arguments, parts.words, parts.word_count);
    add_words(&arguments, &parts.type, 1);
    if (detail == DETAIL_NUMBERS) add_words(&arguments, parts.numbers, parts.number_count);
    buffer_printf(&label, "<%s>", arguments.length ? arguments.text : "...");
  }
  if (detail == DETAIL_DIGEST) buffer_printf(&label, " #%06x", digest(name));
  return utf8_valid(arena, label.text);
}

struct entry {
  struct report_kernel *kernel;
};

static int by_label(const void *a, const void *b) {
  const struct entry *first = a, *second = b;
  return strcmp(first->kernel->label, second->kernel->label);
}

void labels_give(struct arena *arena, struct report_kernel *kernels, size_t count) {
  struct entry *sorted = ARENA_NEW(arena, struct entry, count);
  for (size_t i = 0; i < count; i++) {
    kernels[i].label = label_of(arena, kernels[i].name, DETAIL_WORDS);
    sorted[i].kernel = &kernels[i];
  }
  for (enum detail detail = DETAIL_NUMBERS; detail < DETAIL_LEVELS; detail++) {
    arena_sort(arena, sorted, count, sizeof *sorted, by_label);
    for (size_t first = 0, end; first < count; first = end) {
      for (end = first + 1; end < count && by_label(&sorted[first], &sorted[end]) == 0;) end++;
      for (size_t i = first; end - first > 1 && i < end; i++)
        sorted[i].kernel->label = label_of(arena, sorted[i].kernel->name, detail);
    }
  }
}

const char *labels_fit(struct arena *arena, const char *label, size_t columns) {
  const char *arguments = strchrnul(label, '<');
  for (const char *colons;
       utf8_width(label) > columns && (colons = strstr(label, "::")) && colons < arguments;)
    label = colons + 2;
  if (utf8_width(label) <= columns || !*arguments) return utf8_fit(arena, label, columns);
  const char *rest = utf8_fit(arena, arguments, columns - MIN_NAME_COLUMNS);
  const char *name = arena_printf(arena, "%.*s", (int)(arguments - label), label);
  return arena_printf(arena, "%s%s", utf8_fit(arena, name, columns - utf8_width(rest)), rest);
}
