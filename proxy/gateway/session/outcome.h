/* How the request in progress has failed. A session has one, which is cleared for each message. */
#pragma once

#include "translator/result.h"

struct outcome {
    /* The host's calls write here too. Their words are masked when the failure is recorded. */
    struct host_error error;
    const char *reason; /* the reason code, if Levee refused */
    bool ends_session;  /* once set, it stays so */
};

/* Each replaces the error with Levee's own words (a SQLSTATE and a format), and returns false. */
#define outcome_refuse(outcome, code, ...)                                                         \
    ((outcome)->reason = (code), host_refuse(&(outcome)->error, __VA_ARGS__))
#define outcome_fail(outcome, ...) outcome_refuse(outcome, NULL, __VA_ARGS__)
#define outcome_fatal(outcome, ...)                                                                \
    ((outcome)->ends_session = true, outcome_fail(outcome, __VA_ARGS__))
