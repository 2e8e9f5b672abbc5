/* The capture's records of a dry run (see capture/format.h). Every process of one has the first. */
#pragma once

#include "capture/format.h"
#include "device/spec/link.h"

enum { RECORD_DRY_RUN = 200, RECORD_EMULATED_DEVICE, RECORD_UNKNOWN_CALL, RECORD_GUESS };

enum { CAPTURE_MAX_UNKNOWN_CALLS = 64, CAPTURE_MAX_GUESSES = 256 };

struct capture_dry_run {
  struct capture_record record;
  char gpu[32];
  int64_t capacity_bytes;
  uint32_t asked_ranks;  /* by --ranks; 0 without */
  uint32_t joined_ranks; /* the size of its largest communicator */
  uint32_t gaps;         /* a bit for each enum device_gap */
  uint32_t was_ended;    /* by memspy, after enough steps */
  uint32_t was_rising;   /* when it was ended */
  uint32_t has_trained;
  uint32_t has_sizing_guess; /* even one that found no room in the list */
};

/* One device at its fullest. */
struct capture_emulated_device {
  struct capture_record record;
  uint32_t index, ordinal; /* in the machine, and in the process */
  int64_t used_bytes, doubt_bytes;
  int64_t sure_bytes;         /* the least that it needed before any size was guessed */
  int64_t allowance_bytes[8]; /* by enum device_allowance */
};

struct capture_unknown_call {
  struct capture_record record;
  char name[];
};

/* A place where the program read a value that was never computed. */
struct capture_guess {
  struct capture_record record;
  uint32_t line;
  uint32_t decides_size;
  char what[128];
  char file[];
};
