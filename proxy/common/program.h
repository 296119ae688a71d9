/* Runs a program of the operator's, such as a password command, and collects what it prints. */
#pragma once

#include "base/buf.h"
#include "base/fault.h"

struct program {
    const char *const *words; /* its argv, ending with NULL; the first is looked up in PATH */
    const char *input;        /* at most PIPE_BUF bytes, or NULL */
    int64_t timeout_ms;
};

/* The program gets default signals and none of our descriptors. Its stderr is dropped, since it
 * could put a secret in the log. `output` needs a limit. False unless it exits with status 0.
 * If its time runs out or the caller dies, it is killed with its whole process group. */
MUST_CHECK bool program_run(const struct program *program, struct buf *output, struct fault *fault);
