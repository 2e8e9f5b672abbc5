/* The API calls by which a program's own engine states facts (include/memspy.h). */
#include "facts/facts.h"

#include "common/hook.h"
#include "features/roles/record.h"
#include "memspy.h"
#include "record/ledger/notes.h"
#include "record/threads/guard.h"

_Static_assert((int)MEMSPY_LAYER == TAG_LAYER && (int)MEMSPY_OPERATOR == TAG_OPERATOR &&
                   (int)MEMSPY_WEIGHTS == ROLE_WEIGHTS &&
                   (int)MEMSPY_TEMPORARIES == ROLE_TEMPORARIES &&
                   (int)MEMSPY_FORWARD == PHASE_FORWARD && (int)MEMSPY_OPTIMIZER == PHASE_OPTIMIZER,
               "memspy.h repeats these");

static bool is_within(const char *what, int value, int first, int last) {
  bool is_known = value >= first && value <= last;
  if (!is_known) notes_warn("bad_fact", "The %s %d is unknown, and was ignored.", what, value);
  return is_known;
}

/* Such an engine marks no end of start-up, so what lies outside its phases is in none. */
static bool follow_roles(void) {
  if (LIKELY(roles_are_followed())) return true;
  if (!facts_model_exists(NULL)) return false;
  roles_end_startup();
  return true;
}

void memspy_op_push_as(const char *name, enum memspy_kind kind) {
  GUARDED(guard) {
    enum tag_kind stated = TAG_USER;
    if (is_within("kind of tag", (int)kind, MEMSPY_TAG, MEMSPY_OPERATOR))
      stated = kind == MEMSPY_OPERATOR ? facts_operator_kind(guard.thread) : (enum tag_kind)kind;
    tags_push(guard.thread, ops_stated(stated), name);
  }
}

void memspy_block_role(const void *block, enum memspy_role role) {
  GUARDED(guard) {
    if (block && is_within("role", (int)role, MEMSPY_WEIGHTS, MEMSPY_TEMPORARIES) &&
        follow_roles() && !facts_block_role((uintptr_t)block, (enum role)role))
      notes_warn("bad_fact", "memspy_block_role was ignored where no known block began.");
  }
}

static bool is_phase(enum memspy_phase phase) {
  return is_within("phase", (int)phase, MEMSPY_FORWARD, MEMSPY_OPTIMIZER) && follow_roles();
}

void memspy_phase_begin(enum memspy_phase phase) {
  GUARDED(guard) if (is_phase(phase)) facts_begin_phase((enum phase)phase);
}

/* The engine has given its roles as it made its blocks, so none is still to come. */
void memspy_phase_end(enum memspy_phase phase) {
  GUARDED(guard) {
    if (!is_phase(phase)) continue;
    facts_end_phase((enum phase)phase);
    roles_all_are_labelled();
  }
}
