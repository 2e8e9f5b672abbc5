#include "cli/dry_run/confine/call.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/sys.h"
#include "cli/common/proc.h"

typedef unsigned long long word;

#ifdef __x86_64__
#define ARGUMENTS(r) \
  { &(r).rdi, &(r).rsi, &(r).rdx, &(r).r10, &(r).r8, &(r).r9 }
#define NUMBER(r) (r).orig_rax
#define RESULT(r) (r).rax

static void set_number(struct call *call, long number) { call->registers.orig_rax = number; }

static void step_back(struct call *call) {
  call->registers.rax = call->asked.number;
  call->registers.rip -= 2;
}
#else
#define ARGUMENTS(r) \
  { (r).regs, (r).regs + 1, (r).regs + 2, (r).regs + 3, (r).regs + 4, (r).regs + 5 }
#define NUMBER(r) (r).regs[8]
#define RESULT(r) (r).regs[0]

static void set_number(struct call *call, long number) {
  int value = (int)number;
  ptrace(PTRACE_SETREGSET, call->tid, NT_ARM_SYSTEM_CALL, &(struct iovec){&value, sizeof value});
}

static void step_back(struct call *call) {
  call->registers.regs[0] = call->asked.args[0];
  call->registers.pc -= 4;
}
#endif

/* This fails only for a thread that has been killed, whose call is then never made. */
static bool move_registers(struct call *call, int request) {
  struct iovec all = {&call->registers, sizeof call->registers};
  return ptrace(request, call->tid, NT_PRSTATUS, &all) == 0;
}

static void set_arguments(struct call *call, const struct request *request) {
  word *arguments[] = ARGUMENTS(call->registers);
  for (size_t i = 0; i < COUNT_OF(arguments); i++) *arguments[i] = request->args[i];
}

bool call_begin(struct call *call) {
  *call = (struct call){.tid = call->tid, .room = call->room};
  if (!move_registers(call, PTRACE_GETREGSET)) return false;
  word *arguments[] = ARGUMENTS(call->registers);
  for (size_t i = 0; i < COUNT_OF(arguments); i++) call->asked.args[i] = *arguments[i];
  call->asked.number = (int)NUMBER(call->registers); /* the kernel ignores the upper half too */
  call->made = call->asked;
  return true;
}

bool call_submit(struct call *call) {
  if (call->is_answered) {
    set_number(call, -1);
    RESULT(call->registers) = call->result;
    move_registers(call, PTRACE_SETREGSET);
    return false;
  }
  if (memcmp(&call->made, &call->asked, sizeof call->made) == 0) return call->after;
  set_number(call, call->made.number);
  set_arguments(call, &call->made);
  move_registers(call, PTRACE_SETREGSET);
  return true;
}

bool call_end(struct call *call) {
  static bool is_order_known, stops_on_entry;
  if (!move_registers(call, PTRACE_GETREGSET)) return true;
  call->result = (int64_t)RESULT(call->registers);
  /* gVisor, like Linux before 4.8, has the stop on entry after the filter's. It looks like the stop
   * on exit, but for a result. */
  if (!is_order_known) stops_on_entry = call->result <= 0;
  is_order_known = true;
  if (stops_on_entry && !call->has_entered) {
    call->has_entered = true;
    return false;
  }
  if (call->after) call->after(call);
  set_number(call, call->asked.number); /* a signal may restart it */
  set_arguments(call, &call->asked);
  RESULT(call->registers) = call->result;
  if (call->repeats) step_back(call);
  move_registers(call, PTRACE_SETREGSET);
  return true;
}

void call_answer(struct call *call, int error) {
  call->is_answered = true;
  call->result = -error;
}

static bool transfer_words(pid_t tid, uint64_t address, char *here, size_t bytes, bool writes) {
  for (size_t part; bytes; address += part, here += part, bytes -= part) {
    size_t skipped = address % sizeof(word);
    part = LESSER(bytes, sizeof(word) - skipped);
    errno = 0;
    long value = ptrace(PTRACE_PEEKDATA, tid, address - skipped, NULL);
    if (errno) return false;
    char *there = (char *)&value + skipped;
    memcpy(writes ? there : here, writes ? here : there, part);
    if (writes && ptrace(PTRACE_POKEDATA, tid, address - skipped, value) != 0) return false;
  }
  return true;
}

/* Older profiles of Docker forbid the quick way, and older versions of gVisor lack it. */
static bool transfer(pid_t tid, uint64_t address, void *here, size_t bytes, bool writes) {
  ssize_t done = (writes ? process_vm_writev : process_vm_readv)(
      tid, &(struct iovec){here, bytes}, 1, &(struct iovec){(void *)address, bytes}, 1, 0);
  if (done >= 0 || errno == EFAULT) return done == (ssize_t)bytes;
  return transfer_words(tid, address, here, bytes, writes);
}

bool call_read(const struct call *call, uint64_t address, void *to, size_t bytes) {
  return transfer(call->tid, address, to, bytes, false);
}

bool call_write(const struct call *call, uint64_t address, const void *from, size_t bytes) {
  return transfer(call->tid, address, (void *)from, bytes, true);
}

int call_read_path(const struct call *call, uint64_t address, char path[PATH_MAX]) {
  enum { PIECE_BYTES = 256 }; /* a piece lies within one page, since the next may be unmapped */
  for (size_t done = 0, part; done < PATH_MAX; done += part) {
    part = LESSER(PIECE_BYTES - (address + done) % PIECE_BYTES, PATH_MAX - done);
    if (!call_read(call, address + done, path + done, part)) return EFAULT;
    if (memchr(path + done, '\0', part)) return 0;
  }
  return ENAMETOOLONG;
}

uint64_t call_lend(struct call *call, const void *from, size_t bytes) {
  uint64_t address = call->room + call->room_used;
  call->room_used += ROUND_UP(bytes, sizeof(word));
  return call->room_used <= CALL_ROOM_BYTES && call_write(call, address, from, bytes) ? address : 0;
}

struct proc_link call_link(const struct call *call, int fd) {
  struct proc_link link;
  if (fd == AT_FDCWD) {
    (void)snprintf(link.text, sizeof link.text, "/proc/%d/cwd", call->tid);
  } else {
    (void)snprintf(link.text, sizeof link.text, "/proc/%d/fd/%d", call->tid, fd);
  }
  return link;
}

int64_t call_proc_number(const struct call *call, const char *file, const char *key) {
  char path[64], text[512];
  (void)snprintf(path, sizeof path, "/proc/%d/%s", call->tid, file);
  return sys_read_file(path, text, sizeof text) < 0 ? -1 : proc_number(text, key);
}
