/* What the capture says of a JAX program, beside its tags. */
#pragma once

#include "capture/format.h"

enum { RECORD_DONATION = 216 };

/* The TAG_COMPILER under which XLA makes an executable, once a call. */
#define JAX_COMPILE_TAG "compile"

/* A jitted function's arguments that its results replaced, and that were not donated. */
struct capture_donation {
  struct capture_record record;
  int64_t bytes;
  char function[112];
  char arguments[128]; /* "`params` and `state`" */
  char option[128];    /* "donate_argnums=(0, 1)" */
};
