/* The command line of the commands that talk to a running gateway. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

enum operator_flag { FLAG_JSON = 1 << 0, FLAG_WATCH = 1 << 1, FLAG_PAGE = 1 << 2 };

struct operator_request {
    const char *name; /* "levee status" */
    const char *state;
    unsigned flags;
    const char *operand;
};

struct operator_command {
    const char *help;
    unsigned flags;      /* those that it takes beside --state and --help */
    const char *operand; /* what its one operand is; NULL if it has none */
    bool (*run)(const struct operator_request *request, struct fault *fault);
};

/* Parses, runs, prints the fault of a run that fails, and returns the exit status. */
int operator_flags_run(const struct operator_command *command, int argc, char **argv);
