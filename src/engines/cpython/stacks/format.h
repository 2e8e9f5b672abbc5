/* The capture's records for Python's stacks. They form a tree of frames, and a stack's id is the
 * position of its innermost frame, counted from 1. */
#pragma once

#include "capture/format.h"

enum {
  RECORD_PYTHON = 104,
  RECORD_PYTHON_FILE,
  RECORD_PYTHON_FUNCTION,
  RECORD_PYTHON_FRAMES,
};

enum {
  CAPTURE_MAX_PYTHON_FILES = 16000,
  CAPTURE_MAX_PYTHON_FUNCTIONS = 48000,
  CAPTURE_MAX_PYTHON_FRAMES = 192000,
  CAPTURE_MAX_PYTHON_DEPTH = 160,
  CAPTURE_PYTHON_FRAMES_IN_RECORD = 255,
};

/* Present once an interpreter is attached. It counts the times that a stack met a limit. */
struct capture_python {
  struct capture_record record;
  uint64_t shortened; /* room was short, so only the user's innermost frame was kept */
  uint64_t dropped;   /* there was no room at all */
};

/* How the file names of memspy's own Python code begin. */
#define PYTHON_SCRIPTS_FOLDER "<memspy>/"

enum python_origin {
  PYTHON_USER,
  PYTHON_STANDARD,
  PYTHON_PACKAGE,
  PYTHON_GENERATED, /* a name such as <string> */
  PYTHON_MEMSPY,
  PYTHON_ORIGINS
};

/* The size and time are 0 if the file was gone, or had changed since the process started. */
struct capture_python_file {
  struct capture_record record;
  int64_t file_bytes, modified_ns;
  uint32_t origin;
  uint32_t package_at; /* where an installed package's name starts in the path */
  char path[];
};

struct capture_python_function {
  struct capture_record record;
  char name[];
};

enum {
  PYTHON_FRAME_IMPORTS = 1,   /* the frames inside it, which are an import's, are left out */
  PYTHON_FRAME_AFTER_GAP = 2, /* frames between it and its caller are left out */
  PYTHON_FRAME_IMPORTED = 4,  /* the import system called it */
};

struct capture_python_frame {
  uint32_t caller; /* an earlier frame's id, or 0 */
  uint32_t line;   /* 0 for none */
  uint16_t file, function;
  uint32_t flags;
};

/* Only the last of these records may be partly filled. */
struct capture_python_frames {
  struct capture_record record;
  uint64_t count;
  struct capture_python_frame frames[CAPTURE_PYTHON_FRAMES_IN_RECORD];
};

_Static_assert(CAPTURE_MAX_PYTHON_FUNCTIONS <= UINT16_MAX, "a frame has 16 bits for its function");
_Static_assert(sizeof(struct capture_python_frames) == 4096, "the capture's layout is released");
