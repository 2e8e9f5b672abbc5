/* The report at exit, and the stderr that it may go to. */
#pragma once

#include <stdbool.h>

/* Registers the exit handlers, and says at once what no report on stderr would say later. */
void exit_report_arrange(void);

/* recorder_end_work, for the ways out. It measures the process, which takes more stack than a
 * signal handler may have left. */
void exit_report_end_work(void);

/* The same where exit handlers follow, and then the report. */
void exit_report_begin(void);

/* Ends the work and reports, for a program that has shut down and is about to raise `signal`. */
void exit_report_before_signal(int signal);

/* Whether exit is known to be running: from its start on the main thread, else only at its end. */
bool exit_report_has_begun(void);

/* Says, while that is still allowed, that the program is about to rule the report out. */
void exit_report_give_up(void);
