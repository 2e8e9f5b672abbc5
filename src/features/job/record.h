/* Notes how this process and its children end. Call these outside a guard; a signal handler may. */
#pragma once

#include <sys/types.h>

void job_note_exit(int status);
void job_note_own_signal(int signal);
void job_note_child_signal(pid_t pid, int signal);
