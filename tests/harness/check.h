/* An assertion for test programs, which names the failed line and exits with status 1. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <err.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

/* The exit status of a program that cannot run on this machine. */
enum { SKIP = 77 };

#endif
