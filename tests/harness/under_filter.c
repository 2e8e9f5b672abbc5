/* usage: under_filter DEFAULT [CALL[/THIRD_ARGUMENT]=ACTION]... -- COMMAND...
 * Runs a command under a seccomp filter. All are numbers, and the first rule that fits decides. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"

static struct sock_filter rules[BPF_MAXINSNS];
static unsigned short count;

static void add(unsigned short code, unsigned long value, unsigned char skipped_if_false) {
  rules[count++] = (struct sock_filter){code, 0, skipped_if_false, (unsigned)value};
}

static void add_rule(char *text) {
  unsigned long call = strtoul(text, &text, 0);
  add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
  add(BPF_JMP | BPF_JEQ | BPF_K, call, *text == '/' ? 3 : 1);
  if (*text == '/') {
    add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2]), 0);
    add(BPF_JMP | BPF_JEQ | BPF_K, strtoul(text + 1, &text, 0), 1);
  }
  add(BPF_RET | BPF_K, strtoul(text + 1, NULL, 0), 0);
}

int main(int word_count, char **words) {
  int at = 2;
  while (at < word_count && strcmp(words[at], "--") != 0) add_rule(words[at++]);
  CHECK(at + 1 < word_count);
  add(BPF_RET | BPF_K, strtoul(words[1], NULL, 0), 0);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
      prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &(struct sock_fprog){count, rules}))
    return SKIP;
  execvp(words[at + 1], words + at + 1);
  err(1, "%s", words[at + 1]);
}
