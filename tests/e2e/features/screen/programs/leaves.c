/* Allocates, and then looks from an exit handler for any trace of a child. Arguments: "thread" for
 * a second thread, "ignore" to ignore SIGCHLD. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static void on_child(int number) {
  (void)number;
  _exit(99);
}

static void *idle(void *unused) {
  for (;;) pause();
  return unused;
}

static void look(void) {
  sigset_t pending;
  sigpending(&pending);
  int has_child = waitpid(-1, NULL, WNOHANG | __WALL) != -1 || errno != ECHILD;
  printf("child %d, pending %d, descriptor %d\n", has_child, !sigisemptyset(&pending),
         open("/dev/null", O_RDONLY));
}

__attribute__((noinline)) static void load_weights(void) {
  kept = memset(malloc(24 << 20), 1, 24 << 20); /* weights */
}

int main(int argc, char **argv) {
  const char *word = argc > 1 ? argv[1] : "";
  signal(SIGCHLD, strcmp(word, "ignore") == 0 ? SIG_IGN : on_child);
  pthread_t thread;
  if (strcmp(word, "thread") == 0) pthread_create(&thread, NULL, idle, NULL);
  if (atexit(look) != 0) return 1;
  load_weights();
  return chdir("/") == 0 ? 7 : 1;
}
