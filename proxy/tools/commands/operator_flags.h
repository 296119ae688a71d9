/* The command line of the commands that talk to a running gateway. */
#pragma once

#include "base/arena.h"
#include "base/fault.h"

enum operator_flag { FLAG_STATE, FLAG_JSON, FLAG_WATCH, FLAG_PAGE, FLAG_HISTORY, FLAG_STANDING };

struct operator_request {
    const char *state;
    bool json, watch, page, history, standing;
    const char *operand;
};

struct operator_command {
    const char *help;
    enum operator_flag last_flag; /* it takes this one and those before it */
    const char *operand;          /* what its one operand is; NULL if it has none */
    bool (*run)(const struct operator_request *request, struct fault *fault);
};

/* Parses, runs, prints the fault of a run that fails, and returns the exit status. */
int operator_flags_run(const struct operator_command *command, int argc, char **argv);
