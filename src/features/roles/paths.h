/* What the tags of a path have stated of the blocks that are made under it. The recorder and the
 * report share this. */
#pragma once

#include "capture/format.h"

/* Valid when zeroed. */
struct role_verdict {
  enum role role;
  bool is_known, is_final;
  bool is_backward; /* a node of the backward pass made it, and no layer that was run again */
};

/* Takes a path's tags in turn, from the innermost. */
static inline void roles_see_tag(struct role_verdict *verdict, enum tag_kind kind, tag_role role) {
  if (verdict->is_final) return;
  if (kind == TAG_LAYER) {
    *verdict = (struct role_verdict){ROLE_ACTIVATIONS, true, true, false};
  } else if (kind == TAG_AUTOGRAD) {
    *verdict = (struct role_verdict){ROLE_TEMPORARIES, true, true, true};
  } else if (role) {
    *verdict = (struct role_verdict){role % ROLE_COUNT, true, role & TAG_GIVES, false};
  }
}
