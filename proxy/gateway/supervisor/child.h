/* Forking: what every child of the supervisor keeps, and what it loses. */
#pragma once

#include "audit/audit.h"

#include <sys/types.h>

enum { CHILD_MAX_KEPT = 16 };

/* Sets up what all children inherit: signals, limits and core dumps. Call it once, first. */
void child_prepare(void);
/* As fork. The child is called `name`, dies with the supervisor and has the signals of link.h
 * blocked. Of the descriptors it keeps the standard three, those of `audit` unless that is NULL,
 * and those in `kept`, whose numbers may change. */
pid_t child_fork(const char *name, const struct audit *audit, int *kept, size_t kept_count);
void child_limit_memory(uint64_t bytes);
_Noreturn void child_exit(int status);
/* "was killed by SIGSEGV", for a status of waitpid. Valid until the next call. */
const char *child_describe_end(int status);
