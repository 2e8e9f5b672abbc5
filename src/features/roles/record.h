/* Follows a model's phases, and what its tensors are for. A tensor is born with the role that its
 * path or the phase suggests. The framework's side then reads the program's own objects at the ends
 * of phases, and labels the weights, gradients, optimizer state and caches by address. A block's
 * role is kept in the log of lifetimes alone.
 *
 * Call these inside a guard, with no lock held. They do nothing before roles_start. */
#pragma once

#include "features/roles/record_phases.h"

/* See facts_model_exists. */
bool roles_start(const char *library);

bool roles_have_seen(const struct space *space, enum phase phase);

/* A space's logged bytes at a moment of the caller's. Labels that come later reach it until it is
 * unmarked, and the next ones are given whatever the budget says. These three may be called under a
 * lock. */
void roles_mark(const struct space *space, struct role_mark *mark);
void roles_unmark(const struct space *space, const struct role_mark *mark);
void roles_between(const struct space *space, const struct role_mark *first,
                   const struct role_mark *second, int64_t change[ROLE_COUNT]);

/* For a space other than the heap, after the block is counted. It takes the space's peak from
 * before that. */
void roles_add_tensor(struct row *row, uintptr_t address, size_t bytes, int64_t peak_before);

/* A new block as the log takes it, with the role that it has until a label comes. */
struct observed_block;
struct capture_lifetime roles_new_life(const struct observed_block *block);

enum labels { LABELS_NONE, LABELS_OF_CACHES, LABELS_OF_ALL };

/* Which labels the budget allows at the end of `phase`. Unless that is none, give them, and then
 * call roles_labels_given on the same thread. */
enum labels roles_labels_due(enum phase phase);
void roles_labels_given(enum labels labels);
void roles_all_are_labelled(void);

/* A late label, for a block that the caller keeps alive. If it is not in the log, its age is
 * guessed from its role. Returns false if no space has such a block. */
bool roles_label(uintptr_t address, enum role role);

/* The same for a block that, if it is not in the log, has just been made. */
void roles_label_new(struct table_entry block, enum role role); /* its owner is its site */
bool roles_label_new_in_heap(uintptr_t address, enum role role);

/* `bytes` more of `role` lie in mapped files, or with the second that many in all. */
void roles_add_mapped(enum role role, int64_t bytes);
void roles_note_mapped(enum role role, int64_t bytes);
