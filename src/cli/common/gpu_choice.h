/* The options that describe an emulated GPU, as people type them. */
#pragma once

#include "device/spec/link.h"

/* Sets the name and the capacity from "h100", "RTX 4090" or "24G". Ends the program otherwise. */
void gpu_choose(const char *text, struct device_settings *settings);
