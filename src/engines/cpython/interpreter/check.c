#include "engines/cpython/interpreter/check.h"

#include <stdio.h>

#include "engines/cpython/api/api.h"
#include "engines/cpython/interpreter/frames.h"

enum { CHECKED_FRAMES = 6, MAX_WALK = 32 };

/* The frames cover a closure, a generator, a call through C, an __init__, a long step in the line
 * table, and names of one, two and four bytes a character. Such names in the source itself would
 * import unicodedata. */
static const char source[] =
    "def expected(frame):\n"
    "    text = ''\n"
    "    for _ in range(6):\n"
    "        code, new = frame.f_code, sys.version_info >= (3, 11)\n"
    "        table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab\n"
    "        resume = code.co_code[::2].index(expected.__code__.co_code[0]) if new else 0\n"
    "        generator = new and bool(code.co_flags & 32)\n"
    "        text += '%s %s %d %d %d %d;' % (code.co_filename, code.co_name, frame.f_lineno,\n"
    "                                        resume, len(table), generator)\n"
    "        frame = frame.f_back\n"
    "    return text.encode()\n"
    "def closure(a, b):\n"
    "    return [lambda: a + b, seen() == expected(sys._getframe())][1]\n"
    "def generator():\n"
    "    yield closure(1, 2)\n"
    "def called(_):\n"
    "    for result in generator():\n"
    "        pass\n\n\n\n"
    "    return result\n"
    "def start(self):\n"
    "    self.agrees = all(map(called, [0]))\n"
    "def make():\n"
    "    return kind().agrees\n"
    "for function, letter in (closure, 0xE9), (generator, 0x3B1), (called, 0x20000):\n"
    "    function.__code__ = function.__code__.replace(co_name=chr(letter))\n"
    "kind = type('kind', (), {'__init__': start})\n"
    "if not all([make() for _ in range(3)]):\n"
    "    raise ValueError\n";

static void *describe_frames(void *self, void *arguments) {
  (void)self, (void)arguments;
  static struct python_frame_details details;
  static char text[1024];
  struct python_reader reader = {PYTHON_PROBED};
  uintptr_t at = python_top_frame(&reader, (uintptr_t)python_api.PyGILState_GetThisThreadState());
  size_t length = 0;
  for (int walked = 0, shown = 0; at && walked < MAX_WALK && shown < CHECKED_FRAMES; walked++) {
    struct python_frame frame = python_read_frame(&reader, at);
    at = frame.previous;
    if (!python_describe_frame(&reader, &frame, &details)) continue;
    length +=
        (size_t)snprintf(text + length, sizeof text - length, "%.40s %.40s %d %d %zu %d;",
                         details.file, details.function, details.line, details.first_traceable,
                         details.line_table_bytes, details.in_generator);
    shown++;
  }
  return python_api.PyBytes_FromStringAndSize(text, (ssize_t)length);
}

/* The slot that memspy will change lies a fixed distance after the name. */
static bool knows_code_type(void) {
  struct python_reader reader = {PYTHON_PROBED};
  char name[sizeof "code"];
  uintptr_t type = (uintptr_t)python_api.code_type;
  python_read(&reader, python_read_word(&reader, type + python_layout.type_name), name,
              sizeof name);
  return memcmp(name, "code", sizeof name) == 0 &&
         python_layout.type_dealloc == python_layout.type_name + 3 * sizeof(void *);
}

bool python_check_layout(void) {
  static const struct python_function functions[] = {{"seen", describe_frames, PYTHON_NOARGS}, {0}};
  void *globals = knows_code_type() ? python_run(source, functions) : NULL;
  if (globals) python_api.PyDict_Clear(globals); /* its functions refer back to it */
  python_api.Py_DecRef(globals);
  return globals != NULL;
}
