/* The recorder's settings and state, which record/recorder.c sets and all else reads. */
#pragma once

#include "base/options.h"
#include "capture/format.h"
#include "guest/proc/origin.h"

/* What the recorder has to be told about the process. */
struct recorder_host {
  char *const *arguments, *const *environment;
  bool watches_heap;
  bool glibc_heap; /* blocks start at least 32 bytes apart */
};

struct recorder {
  struct recorder_host host;
  struct options options;
  struct origin origin;
  struct space *heap; /* NULL if it is not watched */
  char program[CAPTURE_MAX_NAME + 1];
  int64_t told_time_ns; /* see struct observer */
  bool in_startup, has_stepped;
  bool tells_counts; /* an observer wants `counted` */
  bool awaits_tick;  /* an observer does, so every sample gives one */
};
extern INTERNAL struct recorder recorder;

/* A fork wipes this page. It is as large as the largest page size. */
extern INTERNAL struct recorder_page {
  _Alignas(64 << 10) int state;
  int32_t pid, parent_pid; /* noted at a fork, since a vfork child may make the first call */
} recorder_page;
enum { RECORDER_NEW, RECORDER_PREPARING, RECORDER_READY, RECORDER_FAILED };

static inline bool recorder_is_ready(void) {
  return ACQUIRE(recorder_page.state) == RECORDER_READY;
}

static inline bool recorder_has(enum feature feature) {
  return !(recorder.options.disabled >> feature & 1);
}
