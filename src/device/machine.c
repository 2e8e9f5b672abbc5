#include "device/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct device_settings settings;
static struct machine decided;

static void read_settings(void) {
  if (!device_settings_read(getenv(DEVICE_VARIABLE), &settings))
    settings = (struct device_settings){0};
}

/* The program may clear its environment later, and another constructor may come earlier. */
__attribute__((constructor)) static void read_settings_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_settings);
}

/* A script that names its GPUs has as many as it names. The list ends at the first entry that is no
 * device. A UUID is taken to mean the device at its place in the list. */
static void choose_visible(struct machine *machine, const char *list) {
  for (const char *at = list; *at && machine->visible_count < DEVICE_MAX_COUNT;) {
    char *end = NULL;
    long index = strncmp(at, "GPU-", 4) == 0 ? machine->visible_count : strtol(at, &end, 10);
    if (end == at || index < 0 || index >= DEVICE_MAX_COUNT) return;
    machine->indexes[machine->visible_count++] = (int)index;
    machine->count = GREATER(machine->count, (int)index + 1);
    at += strcspn(at, ",");
    at += *at == ',';
  }
}

struct machine machine_look(void) {
  read_settings_once();
  const struct gpu *named = gpus_find(settings.gpu);
  struct machine machine = {named ? named : gpus_find(GPU_FOR_A_SIZE),
                            named ? named->product : "Emulated GPU", settings.capacity_bytes};
  if (!settings.devices) return machine;
  /* A launcher that starts several ranks here expects a GPU for each. */
  const char *local_ranks = getenv("LOCAL_WORLD_SIZE"), *visible = getenv("CUDA_VISIBLE_DEVICES");
  long count = GREATER(settings.devices, local_ranks ? strtol(local_ranks, NULL, 10) : 0);
  machine.count = (int)LESSER(count, DEVICE_MAX_COUNT);
  if (visible) choose_visible(&machine, visible);
  for (; !visible && machine.visible_count < machine.count; machine.visible_count++)
    machine.indexes[machine.visible_count] = machine.visible_count;
  return machine;
}

static void decide(void) { decided = machine_look(); }

const struct machine *machine_get(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, decide);
  return &decided;
}
