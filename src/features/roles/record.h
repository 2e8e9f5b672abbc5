/* Follows a model's phases, and what its tensors are for. A tensor is born with the role that its
 * path or the phase suggests. The framework's side then reads the program's own objects at the ends
 * of phases, and labels the weights, gradients, optimizer state and caches by address.
 *
 * Call these inside a guard, with no lock held. They do nothing before roles_start. */
#pragma once

#include "features/roles/record_phases.h"

/* Returns false if roles are switched off. */
bool roles_start(void);

/* These give the bytes of the followed blocks: all tensors of a device, and in the heap those that
 * are large or have been labelled. Each returns false if nothing is known. */
bool roles_live(const struct space *space, int64_t bytes[ROLE_COUNT]);
bool roles_at_phase_peak(const struct space *space, enum phase phase, int64_t bytes[ROLE_COUNT]);

/* A space's followed bytes at a moment of the caller's. Labels that come later reach it until it is
 * unmarked, and the next ones are given whatever the budget says. These three may be called under a
 * lock. */
void roles_mark(const struct space *space, struct role_mark *mark);
void roles_unmark(const struct space *space, const struct role_mark *mark);
void roles_between(const struct space *space, const struct role_mark *first,
                   const struct role_mark *second, int64_t change[ROLE_COUNT]);

/* For a space other than the heap. The first comes after the block is counted, and takes the
 * space's peak from before that. The second comes after the free is counted. */
void roles_add_tensor(const struct row *row, uintptr_t address, size_t bytes, int64_t peak_before);
void roles_remove_tensor(const struct space *space, uintptr_t address);

enum labels { LABELS_NONE, LABELS_OF_CACHES, LABELS_OF_ALL };

/* Which labels the budget allows at the end of `phase`. Unless that is none, give them, and then
 * call roles_labels_given on the same thread. */
enum labels roles_labels_due(enum phase phase);
void roles_labels_given(enum labels labels);

/* The caller keeps the block at `address` alive. Returns false if no space has such a block. */
bool roles_label(uintptr_t address, enum role role);

/* `bytes` of `role` lie in mapped files now. */
void roles_note_mapped(enum role role, int64_t bytes);
