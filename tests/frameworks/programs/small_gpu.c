/* Linked with the device library, this makes a GPU of 1 GiB that needs no dry run and that, like a
 * real one, refuses what it has no room for. Its context takes CONTEXT_MIB, or 100 MiB. */
#include <stdlib.h>
#include <string.h>

#include "device/api.h"
#include "device/books.h"
#include "device/machine.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker dictates these names */
__typeof__(getenv) __real_getenv, __wrap_getenv;
__typeof__(books_take) __real_books_take, __wrap_books_take;
__typeof__(books_allow) __real_books_allow, __wrap_books_allow;

char *__wrap_getenv(const char *name) {
  static char settings[] = "1G 1073741824 1 0 0";
  return strcmp(name, DEVICE_VARIABLE) == 0 ? settings : __real_getenv(name);
}

bool __wrap_books_take(int ordinal, size_t bytes) {
  if (books_used_bytes(ordinal) + (int64_t)bytes > machine_get()->capacity_bytes) return false;
  return __real_books_take(ordinal, bytes);
}

void __wrap_books_allow(int ordinal, enum device_allowance kind, struct allowance allowance,
                        int sign) {
  const char *given = __real_getenv("CONTEXT_MIB");
  int64_t bytes = kind != ALLOWANCE_CONTEXT ? 0 : (given ? strtol(given, NULL, 10) : 100) * MIB;
  __real_books_allow(ordinal, kind, (struct allowance){bytes, bytes}, sign);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* By this name gpu-check knows that it has no real GPU. */
DOES_NOTHING(double_controls)
