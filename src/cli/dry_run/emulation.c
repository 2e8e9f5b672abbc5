#include "cli/dry_run/emulation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/watch/install_paths.h"
#include "cli/watch/watch.h"

/* Its name lacks "lib", so that ldconfig never takes it for the machine's driver. */
#define DEVICE_LIBRARY "memspy-device.so"

/* Programs load the driver and NVML by these names, and link kernels' launchers against the second.
 * Preloaded under the first, the library also serves the runtime's and the other libraries' names.
 */
static void add_library(struct arena *arena, const char *folder) {
  static const char *const names[] = {"libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1",
                                      "libnvidia-ml.so"};
  const char *library = home_find(arena, DEVICE_LIBRARY);
  if (!library) cli_fail("cannot find " DEVICE_LIBRARY " beside this program or in its lib folder");
  folder = arena_printf(arena, "%s/driver", folder);
  mkdir(folder, 0700);
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (symlink(library, arena_printf(arena, "%s/%s", folder, names[i])) != 0)
      cli_fail("cannot make a link in %s: %s", folder, strerror(errno));
  folder = watch_prepend(arena, "LD_LIBRARY_PATH", folder);
  watch_prepend(arena, "LD_PRELOAD", arena_printf(arena, "%s/%s", folder, *names));
  setenv("TRITON_LIBCUDA_PATH", folder, 1);
}

static void set_number(struct arena *arena, const char *variable, int number) {
  setenv(variable, arena_printf(arena, "%d", number), 1);
}

/* What a launcher gives the first of its ranks. The store takes any free port. */
static void stand_for_ranks(struct arena *arena, const struct device_settings *settings) {
  set_number(arena, "WORLD_SIZE", settings->ranks);
  set_number(arena, "LOCAL_WORLD_SIZE", LESSER(settings->ranks, settings->devices));
  static const char *const zeros[] = {"RANK", "LOCAL_RANK", "GROUP_RANK", "MASTER_PORT"};
  for (size_t i = 0; i < COUNT_OF(zeros); i++) set_number(arena, zeros[i], 0);
  setenv("MASTER_ADDR", "127.0.0.1", 1);
}

void emulation_prepare(struct arena *arena, const struct device_settings *settings,
                       const char *folder) {
  add_library(arena, folder);
  setenv(DEVICE_VARIABLE,
         arena_printf(arena, DEVICE_SETTINGS_FORMAT, settings->gpu, settings->capacity_bytes,
                      settings->devices, settings->ranks, settings->steps),
         1);
  unsetenv("CUDA_VISIBLE_DEVICES");   /* it speaks of this machine's GPUs */
  unsetenv("MEMSPY_DISABLE");         /* the verdict needs steps, phases and the caches */
  setenv("PYTHONUNBUFFERED", "1", 1); /* a process that is ended flushes nothing */
  if (settings->ranks) stand_for_ranks(arena, settings);
}
