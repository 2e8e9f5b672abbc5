/* The tags that name an op. */
#pragma once

#include "base/arena.h"
#include "capture/kinds.h"

struct report_path {
  const char **names;         /* outermost first */
  size_t depth;               /* 0 for untagged */
  const enum tag_kind *kinds; /* one for each name; NULL if all are the user's */
  const tag_role *roles;      /* the same, if read from a capture; otherwise NULL */
};

/* The first name is never a helper, whatever a file says: without helpers, a path keeps a name. */
static inline enum tag_kind report_kind_at(struct report_path path, size_t at) {
  enum tag_kind kind = path.kinds ? path.kinds[at] : TAG_USER;
  return at == 0 && kind == TAG_HELPER ? TAG_OPERATOR : kind;
}

/* Ends a path at its operator, leaving out the helpers that this calls. */
struct report_path report_without_helpers(struct report_path path);

/* Ends a path before its first operator. */
struct report_path report_without_operators(struct report_path path);

/* How many names lead up to and include the layer; 0 if there is none. It is the innermost layer,
 * "autograd" in the backward pass, or else the last name before any operator. */
size_t report_layer_depth(struct report_path path);

/* The first operator below the layer, or else the last name. The path is not empty. */
const char *report_operator_name(struct report_path path);

/* Whether `part`, which follows a dot, is the number of a repeated layer. */
bool report_is_index(const char *part);

/* Gives "model.layers.*.mlp" for "model.layers.3.mlp", and `label` itself if it has no such number.
 */
const char *report_fold_label(struct arena *arena, const char *label);

/* "model.layers.*.mlp x32" */
const char *report_repeated(struct arena *arena, const char *folded, size_t count);
