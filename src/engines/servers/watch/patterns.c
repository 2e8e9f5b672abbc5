#include "engines/servers/watch/patterns.h"

#include <string.h>

#include "base/secret_names.h"
#include "loader/environment.h"

static const char MASK[] = "***";

/* Every secret that is found is longer than the mask. Returns the end of that. */
static char *mask(char *secret, size_t length) {
  memmove(secret + strlen(MASK), secret + length, strlen(secret + length) + 1);
  return mempcpy(secret, MASK, strlen(MASK));
}

/* A value such as "admin" is in a pattern by chance, and the gap would only give it away. */
static void mask_variable(char *pattern, const char *variable) {
  const char *sign = strchr(variable, '=');
  char *at = sign ? strstr(pattern, sign + 1) : NULL;
  size_t length = at ? strlen(sign + 1) : 0;
  if (!at || !secrecy_covers(SECRECY_IF_OPAQUE, at, length) ||
      !secrecy_of_name(variable, (size_t)(sign - variable)))
    return;
  while (at) at = strstr(mask(at, length), sign + 1);
}

void patterns_mask(char *pattern) {
  for (char **variable = environment_now(); variable && *variable; variable++)
    mask_variable(pattern, *variable);
  for (char *at = pattern; *(at += strspn(at, "/"));) {
    size_t length = strcspn(at, "/");
    at = secrecy_of_word(at, length) ? mask(at, length) : at + length;
  }
}
