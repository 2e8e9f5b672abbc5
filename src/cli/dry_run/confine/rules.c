#include "cli/dry_run/confine/rules.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "cli/dry_run/confine/account.h"

#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* The last call that was considered for these tables. A later one could change files, so the job
 * finds it missing, as it would on Linux 6.1. */
enum { LAST_KNOWN = 450 };

/* These are hidden too. Their users fall back on calls that the tracer follows. */
static const long missing[] = {
    SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_openat2,
#ifdef __x86_64__
    SYS_getdents,
#endif
};

static void refuse(struct call *call, const struct rule *rule) {
  account_refuse("system call %ld, which could change the machine or its mounts", rule->number);
  call_answer(call, EPERM);
}

/* They would change what a path means, or reach a file without one. */
static const struct rule refused_rules[] = {
    {SYS_mount, refuse},       {SYS_umount2, refuse},       {SYS_pivot_root, refuse},
    {SYS_chroot, refuse},      {SYS_setns, refuse},         {SYS_open_tree, refuse},
    {SYS_move_mount, refuse},  {SYS_fsopen, refuse},        {SYS_fspick, refuse},
    {SYS_swapon, refuse},      {SYS_mount_setattr, refuse}, {SYS_swapoff, refuse},
    {SYS_acct, refuse},        {SYS_quotactl, refuse},      {SYS_quotactl_fd, refuse},
    {SYS_bpf, refuse},         {SYS_fanotify_init, refuse}, {SYS_open_by_handle_at, refuse},
    {SYS_pidfd_getfd, refuse}, {SYS_reboot, refuse},        {0},
};

static const struct rule *const tables[] = {file_rules,   descriptor_rules, network_rules,
                                            signal_rules, refused_rules,    NULL};

const struct rule *rules_find(long number) {
  for (size_t i = 0; tables[i]; i++)
    for (const struct rule *rule = tables[i]; rule->handle; rule++)
      if (rule->number == number) return rule;
  return NULL;
}

static struct sock_filter program[BPF_MAXINSNS];
static unsigned short length;

static void add(uint16_t code, uint32_t value, uint8_t skip_if_true, uint8_t skip_if_false) {
  program[length++] = (struct sock_filter){code, skip_if_true, skip_if_false, value};
}

static void load(size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }

static void give(uint32_t action) { add(BPF_RET | BPF_K, action, 0, 0); }

static void give_if(uint16_t test, uint32_t value, uint32_t action) {
  add(BPF_JMP | test | BPF_K, value, 0, 1);
  give(action);
}

static void add_rule(const struct rule *rule) {
  uint8_t tested = rule->only_if ? rule->only_if : rule->unless;
  if (!tested) return give_if(BPF_JEQ, rule->number, SECCOMP_RET_TRACE);
  add(BPF_JMP | BPF_JEQ | BPF_K, rule->number, 0, 4);
  load(offsetof(struct seccomp_data, args) + (tested - 1) * sizeof(uint64_t));
  give_if(BPF_JSET, rule->bits, rule->unless ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRACE);
  give(rule->unless ? SECCOMP_RET_TRACE : SECCOMP_RET_ALLOW);
}

/* Without a tracer, a call that should stop fails instead. */
bool rules_enforce(void) {
  load(offsetof(struct seccomp_data, arch));
  add(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0);
  give(SECCOMP_RET_TRACE | RULES_FOREIGN);
  load(offsetof(struct seccomp_data, nr));
  give_if(BPF_JGT, LAST_KNOWN, SECCOMP_RET_ERRNO | ENOSYS);
  for (size_t i = 0; i < COUNT_OF(missing); i++)
    give_if(BPF_JEQ, missing[i], SECCOMP_RET_ERRNO | ENOSYS);
  for (size_t i = 0; tables[i]; i++)
    for (const struct rule *rule = tables[i]; rule->handle; rule++) add_rule(rule);
  give(SECCOMP_RET_ALLOW);
  return prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}) ==
         0;
}
