/* Ways to end by SIGTERM. Each holds 20 MiB, says "ready", and waits for the signal. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static sigset_t sigterm;

/* The signal stays blocked until the program waits for it. */
static void start(void (*handler)(int), int flags) {
  sigemptyset(&sigterm);
  sigaddset(&sigterm, SIGTERM);
  sigprocmask(SIG_BLOCK, &sigterm, NULL);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
  memset(malloc(20 << 20), 1, 20 << 20);
  dprintf(STDOUT_FILENO, "ready\n");
}

static void serve(void (*handler)(int), int flags) {
  start(handler, flags);
  sigset_t none;
  sigemptyset(&none);
  sigsuspend(&none);
  sigprocmask(SIG_UNBLOCK, &sigterm, NULL);
}

static void take_note(int number) { (void)number; }

static void raise_at_once(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

SCENARIO(by_raise) {
  serve(take_note, 0);
  raise_at_once(SIGTERM);
}

SCENARIO(by_kill) {
  serve(take_note, SA_RESETHAND);
  kill(getpid(), SIGTERM);
}

SCENARIO(by_pthread_kill) {
  serve(take_note, 0);
  signal(SIGTERM, SIG_DFL);
  /* NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread,cert-pos44-c): it is to end the process */
  pthread_kill(pthread_self(), SIGTERM);
}

SCENARIO(after_sigwait) {
  int number;
  start(SIG_DFL, 0);
  CHECK(sigwait(&sigterm, &number) == 0);
  sigprocmask(SIG_UNBLOCK, &sigterm, NULL);
  raise(number);
}

SCENARIO(uncaught) { serve(SIG_DFL, 0); }

SCENARIO(in_handler) { serve(raise_at_once, 0); }

SCENARIO(in_open_handler) { serve(raise_at_once, SA_NODEFER); }

/* Its own signal only reaches its handler. The next one, from a child, ends it. */
SCENARIO(during_shutdown) {
  serve(take_note, 0);
  raise(SIGTERM);
  signal(SIGTERM, SIG_DFL);
  if (!fork()) _exit(kill(getppid(), SIGTERM));
  pause();
}

#ifdef __x86_64__
int old_pthread_kill(pthread_t thread, int number);
__asm__(".symver old_pthread_kill, pthread_kill@GLIBC_2.2.5");

static void *end_at_once(void *unused) { return unused; }

/* Programs built before glibc 2.34 wait for a thread in this way. */
SCENARIO(polls_a_thread) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, end_at_once, NULL) == 0);
  while (old_pthread_kill(thread, 0) == 0) usleep(1000);
}
#endif
