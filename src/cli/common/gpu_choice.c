#include "cli/common/gpu_choice.h"

#include <ctype.h>
#include <string.h>

#include "base/number.h"
#include "cli/common/cli.h"
#include "device/spec/gpus.h"

/* Below this even a context has no room, so the number is most likely a model's, or lacks a unit.
 */
#define LEAST_BYTES (64 * MIB)
#define MOST_BYTES (16384 * GIB)

struct key {
  char text[64];
};

/* Only its letters and digits, in lower case, and without the words that people add or leave out.
 */
static struct key key_of(const char *name) {
  static const char *const extras[] = {"nvidia", "geforce", "tesla", "sxm4", "sxm", "gib", "gb"};
  struct key key = {0};
  for (size_t length = 0; *name && length < sizeof key.text - 1; name++)
    if (isalnum((unsigned char)*name)) key.text[length++] = (char)tolower((unsigned char)*name);
  for (size_t i = 0; i < COUNT_OF(extras); i++) {
    char *found = strstr(key.text, extras[i]);
    if (found) memmove(found, found + strlen(extras[i]), strlen(found + strlen(extras[i])) + 1);
  }
  return key;
}

static bool is_named(const struct gpu *gpu, const char *key) {
  const char *number = strncmp(gpu->name, "rtx", 3) == 0 ? gpu->name + 3 : gpu->name;
  return strcmp(key, key_of(gpu->name).text) == 0 || strcmp(key, key_of(gpu->product).text) == 0 ||
         strcmp(key, number) == 0;
}

void gpu_choose(const char *text, struct device_settings *settings) {
  struct key key = key_of(text);
  for (const struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++) {
    if (!is_named(gpu, key.text)) continue;
    (void)snprintf(settings->gpu, sizeof settings->gpu, "%s", gpu->name);
    settings->capacity_bytes = gpu->capacity_mib * MIB;
    return;
  }
  if (strcmp(key.text, "a100") == 0)
    cli_fail("--gpu %s comes in two sizes: a100-40 and a100-80", text);
  int64_t bytes;
  if (number_size_fault(text, &bytes) || bytes < LEAST_BYTES || bytes > MOST_BYTES)
    cli_fail(
        "--gpu takes a name that memspy dry-run --list shows, or a size from 64M to 16T such "
        "as 24G, not '%s'",
        text);
  int64_t unit = bytes % GIB ? MIB : GIB;
  (void)snprintf(settings->gpu, sizeof settings->gpu, "%d%c", (int)(bytes / unit),
                 unit == GIB ? 'G' : 'M');
  settings->capacity_bytes = bytes;
}
