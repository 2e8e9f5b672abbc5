/* The report at exit, and the stderr that it may go to. */
#pragma once

/* Registers the exit handlers, and says at once what no report on stderr would say later. */
void exit_report_arrange(void);
