/* How the command hands the names and lines of frames to the library, which reads no debug
 * information itself.
 *
 * The library runs `memspy HANDOVER_COMMAND [all]` with a copy of its capture as standard input.
 * The command appends to that file the frames that the text needs or, with "all", every one: a
 * handover_frame for each, and then a handover_end. The frames of one offset are adjacent, the
 * inlined ones first. */
#pragma once

#include "features/stacks/model.h"

#define HANDOVER_COMMAND "--name-frames"

/* Its function and its file follow, each with a NUL, and empty if unknown. Nothing is aligned. */
struct handover_frame {
  uint64_t module, offset; /* the first is an index among the capture's modules */
  int64_t line;
  struct report_signature signature;
  bool inlined, has_source;
};

/* The two may be of different releases, so change the mark with the meaning of any member. */
#define HANDOVER_MARK "frames1"

struct handover_end {
  char mark[sizeof HANDOVER_MARK];
  uint64_t frame_bytes; /* of a handover_frame */
};

#define HANDOVER_END ((struct handover_end){HANDOVER_MARK, sizeof(struct handover_frame)})
