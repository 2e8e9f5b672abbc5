/* An exact PSS needs a walk over every page, so the budget allows one only now and then. It sets
 * each member's anchor. In between, the figures follow the kernel's running totals:
 *
 * - Anonymous pages that come or go are the member's own.
 * - A fork takes its share from its family, and leaves it to them when it ends.
 * - A page of a file or of shared memory may be counted in another member already. So only the
 *   member that maps the most can add to the total.
 * - A copy on write is a fault that adds no page. Such faults count as copies in the proportion
 *   that was last found, in this fork or else in a sibling. A sample of one fork's pages finds
 *   that at little cost. */
#include "cli/watch/pss.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/sys.h"

/* Less than this is what any fork's start takes, and says little of its later faults. */
static const int64_t min_telling_bytes = 16 * MIB;

static int64_t rss_of(const struct proc_totals *totals) {
  return totals->anonymous_bytes + totals->mapped_bytes;
}

static bool is_fork(const struct followed *member) { return member->record->inherited_bytes > 0; }

/* Whether the two have pages in common through a fork. */
static bool are_family(const struct followed *a, const struct followed *b) {
  const struct job_member *first = a->record, *second = b->record;
  return a != b && ((is_fork(a) && first->parent_pid == second->pid) ||
                    (is_fork(b) && second->parent_pid == first->pid) ||
                    (is_fork(a) && is_fork(b) && first->parent_pid == second->parent_pid));
}

static int64_t count_family(struct tree *tree, const struct followed *of) {
  int64_t count = 0;
  TREE_EACH(tree, member) count += member->is_counted && are_family(of, member);
  return count;
}

static void leave(struct pss *pss, struct tree *tree, struct followed *leaver) {
  leaver->is_counted = false;
  int64_t family = count_family(tree, leaver);
  int64_t shared = GREATER(leaver->record->pss_bytes - leaver->record->private_bytes, 0);
  TREE_EACH(tree, member) {
    if (family && member->is_counted && are_family(leaver, member))
      member->anchor.pss_bytes += shared / family;
  }
  pss->moved_bytes += shared;
}

static void join(struct pss *pss, struct tree *tree, struct followed *joiner) {
  const struct followed *parent = tree_find(tree, joiner->record->parent_pid);
  int64_t inherited = 0;
  if (joiner->stat.forked && parent)
    inherited =
        LESSER(joiner->totals.anonymous_bytes,
               GREATER(parent->totals.anonymous_bytes, parent->totals_before.anonymous_bytes));
  joiner->record->inherited_bytes = inherited;
  joiner->anchor = (struct anchor){.anonymous_bytes = inherited};
  int64_t family = count_family(tree, joiner);
  TREE_EACH(tree, member) {
    if (!inherited || !family || !member->is_counted || !are_family(joiner, member)) continue;
    struct anchor *anchor = &member->anchor;
    int64_t growth = member->totals.anonymous_bytes - anchor->anonymous_bytes;
    int64_t given =
        LESSER(inherited / family / (family + 1), GREATER(anchor->pss_bytes + growth, 0));
    anchor->pss_bytes -= given;
    joiner->anchor.pss_bytes += given;
    if (member == parent && family == 1 && !is_fork(member)) { /* it had all of that to itself */
      member->record->peak_pss_bytes = GREATER(member->record->peak_pss_bytes, inherited);
      member->record->peak_private_bytes = GREATER(member->record->peak_private_bytes, inherited);
    }
    if (member == parent)
      anchor->private_bytes -= GREATER(LESSER(inherited, anchor->private_bytes + growth), 0);
  }
  joiner->is_counted = true;
  pss->moved_bytes += inherited;
}

/* The bytes of the faults since the anchor that added no page. */
static int64_t idle_fault_bytes(const struct followed *member, int64_t anonymous_bytes) {
  int64_t faulted = (member->stat.faults - member->anchor.faults) * getpagesize();
  return GREATER(faulted - GREATER(anonymous_bytes - member->anchor.anonymous_bytes, 0), 0);
}

/* The most that it can have copied since the anchor. */
static int64_t unproven_bytes(const struct followed *member) {
  return LESSER(idle_fault_bytes(member, member->totals.anonymous_bytes),
                GREATER(member->record->inherited_bytes - member->anchor.copied_bytes, 0));
}

static void set_figures(struct followed *member, int64_t rss, int64_t pss, int64_t private,
                        int64_t copied) {
  struct job_member *record = member->record;
  record->rss_bytes = rss;
  record->pss_bytes = GREATER(LESSER(pss, rss), 0);
  record->private_bytes = GREATER(LESSER(private, record->pss_bytes), 0);
  record->peak_rss_bytes = GREATER(record->peak_rss_bytes, member->totals.peak_rss_bytes);
  record->peak_pss_bytes = GREATER(record->peak_pss_bytes, record->pss_bytes);
  record->peak_private_bytes = GREATER(record->peak_private_bytes, record->private_bytes);
  if (is_fork(member)) record->copied_bytes = GREATER(record->copied_bytes, copied);
}

/* `mapped_before` is the most that any member mapped at its anchor, or -1 if another maps more. */
static void carry_member(struct pss *pss, struct followed *member, int64_t mapped_before) {
  const struct anchor *anchor = &member->anchor;
  const struct proc_totals *now = &member->totals;
  int64_t growth = now->anonymous_bytes - anchor->anonymous_bytes;
  int64_t mapped = now->mapped_bytes - anchor->mapped_bytes;
  pss->doubtful_bytes += llabs(mapped);
  if (mapped < 0) {
    mapped =
        (int64_t)((double)mapped / (double)anchor->mapped_bytes * (double)anchor->mapped_pss_bytes);
  } else {
    mapped = mapped_before < 0 ? 0 : GREATER(now->mapped_bytes - mapped_before, 0);
  }
  int64_t idle = unproven_bytes(member);
  int64_t copied = (int64_t)((double)idle * anchor->copy_share);
  pss->doubtful_bytes += idle;
  set_figures(member, rss_of(now), anchor->pss_bytes + growth + mapped + copied,
              anchor->private_bytes + growth + mapped + copied, anchor->copied_bytes + copied);
}

/* `spiker`, if any, was `spike_bytes` higher at some moment since the last reading. */
static void take_total(struct pss *pss, struct tree *tree, struct followed *spiker,
                       int64_t spike_bytes, int64_t now_ns) {
  struct job_header *job = tree->job;
  int64_t total = -1;
  TREE_EACH(tree, member) {
    if (member->is_counted) total = GREATER(total, 0) + member->record->pss_bytes;
  }
  job->pss_bytes = total;
  if (spiker) {
    struct job_member *at = spiker->record;
    at->peak_pss_bytes = GREATER(at->peak_pss_bytes, at->pss_bytes + spike_bytes);
    at->peak_private_bytes = GREATER(at->peak_private_bytes, at->private_bytes + spike_bytes);
    total += spike_bytes;
  }
  pss->highest_bytes = total;
  if (total <= job->peak_pss_bytes) return;
  job->peak_pss_bytes = total;
  job->peak_ns = now_ns;
  job->peak_estimated = llabs(total - pss->exact_bytes) > total / 50;
  TREE_EACH(tree, member) {
    member->record->pss_at_peak_bytes =
        member->is_counted ? member->record->pss_bytes + (member == spiker ? spike_bytes : 0) : -1;
  }
}

void pss_carry_forward(struct pss *pss, struct tree *tree, int64_t now_ns) {
  TREE_EACH(tree, member) {
    if (member->is_counted && (member->is_new || !member->has_memory)) leave(pss, tree, member);
  }
  const struct followed *maps_most = NULL;
  int64_t mapped_before = 0;
  TREE_EACH(tree, member) {
    if (!member->has_memory) continue;
    if (!member->is_counted) join(pss, tree, member);
    if (!maps_most || member->totals.mapped_bytes > maps_most->totals.mapped_bytes)
      maps_most = member;
    mapped_before = GREATER(mapped_before, member->anchor.mapped_bytes);
  }
  pss->doubtful_bytes = 0;
  /* A high-water mark that rose tells of a peak between two readings. Only the largest counts,
   * since two need not have come together. */
  struct followed *spiker = NULL;
  int64_t spike_bytes = 0;
  TREE_EACH(tree, member) {
    if (!member->is_counted) continue;
    carry_member(pss, member, member == maps_most ? mapped_before : -1);
    int64_t above = member->totals.peak_rss_bytes - rss_of(&member->totals);
    if (member->totals.peak_rss_bytes > member->totals_before.peak_rss_bytes && above > spike_bytes)
      spiker = member, spike_bytes = above;
  }
  take_total(pss, tree, spiker, spike_bytes, now_ns);
}

/* Moves the anchor's faults and copies up to a measurement. Returns the change in copied bytes. */
static int64_t anchor_copies(struct followed *member, int64_t anonymous_bytes,
                             int64_t private_bytes) {
  struct anchor *anchor = &member->anchor;
  /* Pages also turn private when the others let go of them, but that takes no fault here. */
  int64_t idle = idle_fault_bytes(member, anonymous_bytes);
  int64_t own = GREATER(anonymous_bytes - member->record->inherited_bytes, 0);
  int64_t fresh =
      LESSER(GREATER(private_bytes - own, 0) - anchor->copied_bytes, idle + anchor->spare_bytes);
  anchor->spare_bytes =
      LESSER(idle + anchor->spare_bytes - fresh, member->record->inherited_bytes / 4);
  if (idle >= min_telling_bytes) {
    anchor->copy_share = (double)GREATER(LESSER(fresh, idle), 0) / (double)idle;
    anchor->is_measured = true;
  }
  anchor->copied_bytes += fresh;
  anchor->faults = member->stat.faults;
  anchor->anonymous_bytes = anonymous_bytes;
  if (is_fork(member)) member->record->copied_bytes = anchor->copied_bytes;
  return fresh;
}

static void anchor_member(struct followed *member, const struct proc_pages *pages) {
  struct anchor *anchor = &member->anchor;
  anchor_copies(member, pages->anonymous_bytes,
                LESSER(pages->private_dirty_bytes, pages->anonymous_bytes));
  anchor->pss_bytes = pages->pss_bytes;
  anchor->private_bytes = pages->private_bytes;
  anchor->mapped_pss_bytes = pages->mapped_pss_bytes;
  anchor->mapped_bytes = pages->rss_bytes - pages->anonymous_bytes;
  set_figures(member, pages->rss_bytes, pages->pss_bytes, pages->private_bytes,
              anchor->copied_bytes);
}

/* An estimate that the walk has shown to be too high must not stay as a peak. */
static void correct_peaks(struct job_header *job, struct job_member *record, int64_t excess_bytes,
                          bool in_job_peak) {
  if (!in_job_peak || record->pss_at_peak_bytes < 0) return;
  excess_bytes = LESSER(excess_bytes, record->pss_at_peak_bytes);
  if (record->peak_pss_bytes == record->pss_at_peak_bytes && excess_bytes > 0)
    record->peak_pss_bytes = GREATER(record->peak_pss_bytes - excess_bytes, record->pss_bytes);
  record->peak_private_bytes = LESSER(record->peak_private_bytes, record->peak_pss_bytes);
  if (excess_bytes <= 0) return;
  record->pss_at_peak_bytes -= excess_bytes;
  job->peak_pss_bytes -= excess_bytes;
}

void pss_read_exactly(struct pss *pss, struct tree *tree, int64_t now_ns) {
  struct job_header *job = tree->job;
  static struct proc_pages pages[JOB_MAX_MEMBERS];
  TREE_EACH(tree, member) {
    struct proc_pages *of = &pages[member - tree->members];
    if (!member->is_counted || !proc_read_pages(member->record->pid, of)) of->rss_bytes = 0;
  }
  /* A member that ended during the walk has left its share to those that were read after it. */
  TREE_EACH(tree, member) {
    struct proc_stat stat;
    if (!member->is_counted) continue;
    if (!proc_read_stat(member->record->pid, &stat) || !stat.rss_pages) return;
    member->stat.faults = stat.faults;
  }
  bool is_whole = true;
  int64_t total = 0, excess = 0;
  TREE_EACH(tree, member) {
    const struct proc_pages *of = &pages[member - tree->members];
    is_whole &= !member->is_counted || of->rss_bytes;
    if (!of->rss_bytes) continue;
    /* What it allocated or freed since the estimate is no error of that. */
    excess += member->record->pss_bytes - of->pss_bytes + of->anonymous_bytes -
              member->totals.anonymous_bytes;
    total += of->pss_bytes;
    anchor_member(member, of);
  }
  int64_t peak = job->peak_pss_bytes;
  TREE_EACH(tree, member) {
    double part = peak > 0 ? (double)member->record->pss_at_peak_bytes / (double)peak : 0;
    correct_peaks(job, member->record, (int64_t)((double)excess * part),
                  job->peak_ns > pss->checked_peak_ns);
  }
  job->exact_readings += is_whole && total;
  pss->exact_bytes = is_whole ? total : 0;
  pss->doubtful_bytes = pss->moved_bytes = 0;
  take_total(pss, tree, NULL, 0, now_ns);
  pss->checked_peak_ns = job->peak_ns;
}

/* A fork that was found to copy little is likely to go on so, and is looked at less often. */
static struct followed *find_copier(struct tree *tree) {
  struct followed *copier = NULL;
  int64_t most = 0, all = 0;
  TREE_EACH(tree, member) {
    if (!member->is_counted) continue;
    int64_t doubt = unproven_bytes(member);
    if (member->anchor.is_measured && member->anchor.copy_share < 0.1) doubt /= 4;
    if (doubt > most) copier = member, most = doubt;
    all += doubt;
  }
  return all > tree->job->pss_bytes / 33 && most > min_telling_bytes ? copier : NULL;
}

void pss_sample_copies(struct pss *pss, struct tree *tree) {
  struct followed *copier = find_copier(tree);
  if (!copier) return;
  struct anchor *anchor = &copier->anchor;
  int64_t guess = (int64_t)((double)unproven_bytes(copier) * anchor->copy_share);
  int64_t anonymous = copier->totals.anonymous_bytes, growth = anonymous - anchor->anonymous_bytes;
  double share = proc_sample_private_share(copier->record->pid);
  if (share < 0) return;
  int64_t fresh = anchor_copies(copier, anonymous, (int64_t)(share * (double)anonymous));
  anchor->pss_bytes += growth + fresh;
  anchor->private_bytes += growth + fresh;
  correct_peaks(tree->job, copier->record, guess - fresh,
                tree->job->peak_ns > pss->checked_peak_ns);
  TREE_EACH(tree, member) {
    if (!member->anchor.is_measured && member->record->parent_pid == copier->record->parent_pid)
      member->anchor.copy_share = anchor->copy_share;
  }
}

void pss_take_last_peak(struct pss *pss, struct tree *tree, int64_t rss_bytes, int64_t now_ns) {
  struct followed *first = tree->members;
  /* The figure also covers the children that the process collected. */
  TREE_EACH(tree, member) {
    if (member != first || member->record->peak_rss_bytes >= rss_bytes) return;
  }
  /* The process shared this one's memory until its exec. */
  int64_t own_bytes = sys_status_number("\nVmHWM:") * KIB;
  if (first->record->rss_bytes < 0 || rss_bytes <= own_bytes) return;
  first->is_counted = true;
  first->record->peak_rss_bytes = rss_bytes;
  take_total(pss, tree, first, rss_bytes - first->record->rss_bytes, now_ns);
}
