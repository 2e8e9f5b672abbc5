/* Sets the environment in which a job finds the emulated GPU, and no other. */
#pragma once

#include "base/arena.h"
#include "device/spec/link.h"

/* `folder` is ours, and lasts as long as the job. Call it before libmemspy.so is put in LD_PRELOAD,
 * which must come first there. */
void emulation_prepare(struct arena *arena, const struct device_settings *settings,
                       const char *folder);
