/* The calls on open files that need the tracer. Most do not: what is open for writing is the job's
 * own, or was handed to it by the user. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "cli/dry_run/confine/listing.h"
#include "cli/dry_run/confine/space.h"
#include "cli/dry_run/confine/store.h"
#include "cli/dry_run/confine/view.h"

/* A write of 64 KiB or more takes longer than the stop for it. */
#define LARGE 0xffff0000

static struct proc_link link_of(const struct call *call, const struct rule *rule) {
  return call_link(call, (int)rule_argument(call, rule->fd));
}

/* Shared memory is left whole, since it is part of what the job needs. */
static bool is_scratch_file(const char *link, struct stat *status) {
  char path[PATH_MAX];
  return path_read_link(link, path) && path_below(path, store_folder()) &&
         stat(link, status) == 0 && S_ISREG(status->st_mode);
}

static void free_zeros(struct call *call) {
  if (call->result <= 0) return;
  const struct rule *rule = rules_find(call->asked.number);
  char file[32];
  (void)snprintf(file, sizeof file, "fdinfo/%d", (int)rule_argument(call, rule->fd));
  bool has_offset =
      rule->number == SYS_pwrite64 || rule->number == SYS_pwritev || rule->number == SYS_pwritev2;
  int64_t start = has_offset ? (int64_t)call->asked.args[3] : -1;
  if (start < 0) start = call_proc_number(call, file, "pos:") - call->result;
  if (start >= 0) space_free_zeros(link_of(call, rule).text, start, start + call->result);
}

static void write_file(struct call *call, const struct rule *rule) {
  struct stat status;
  if (is_scratch_file(link_of(call, rule).text, &status)) call->after = free_zeros;
}

/* The file gets its length, but no blocks. */
static void allocate(struct call *call, const struct rule *rule) {
  const uint64_t *args = call->asked.args;
  struct stat status;
  if (args[1] & ~FALLOC_FL_KEEP_SIZE || !is_scratch_file(link_of(call, rule).text, &status)) return;
  if (args[1] || args[2] + args[3] <= (uint64_t)status.st_size) return call_answer(call, 0);
  call->made = (struct request){SYS_ftruncate, {args[0], args[2] + args[3]}};
}

/* File systems have requests that change a file which is open only for reading, as chattr does. */
static void control(struct call *call, const struct rule *rule) {
  char path[PATH_MAX];
  struct stat status;
  struct proc_link link = link_of(call, rule);
  if (stat(link.text, &status) != 0) return call_answer(call, EBADF);
  if ((S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && view_is_users(link.text, path))
    call_answer(call, ENOTTY);
}

static void get_working_folder(struct call *call, const struct rule *rule) {
  (void)rule;
  char path[PATH_MAX];
  if (!path_read_link(call_link(call, AT_FDCWD).text, path) || !store_strip(path)) return;
  size_t bytes = strlen(path) + 1;
  call_answer(call, ERANGE);
  if (bytes <= call->asked.args[1])
    call->result = call_write(call, call->asked.args[0], path, bytes) ? (int64_t)bytes : -EFAULT;
}

const struct rule descriptor_rules[] = {
    {SYS_getdents64, listing_read},
    {SYS_getcwd, get_working_folder},
    {SYS_ioctl, control, .fd = ARG(0), .only_if = ARG(1), .bits = IOC_IN},
    {SYS_fallocate, allocate, .fd = ARG(0)},
    {SYS_write, write_file, .fd = ARG(0), .only_if = ARG(2), .bits = LARGE},
    {SYS_pwrite64, write_file, .fd = ARG(0), .only_if = ARG(2), .bits = LARGE},
    {SYS_writev, write_file, .fd = ARG(0)},
    {SYS_pwritev, write_file, .fd = ARG(0)},
    {SYS_pwritev2, write_file, .fd = ARG(0)},
    {SYS_sendfile, write_file, .fd = ARG(0)},
    {SYS_copy_file_range, write_file, .fd = ARG(2)},
    {0},
};
