/* The supervisor: the process that listens, holds the policy and the approvals, and forks sessions.
 */
#pragma once

#include "audit/audit.h"
#include "policy/policy.h"
#include "proxy/gateway/security.h"

struct supervisor_options {
    const char *policy_path; /* NULL when the policy is pushed */
    int64_t policy_wait_ms, policy_grace_ms;
    struct string_list listen;
    const char *page_address, *metrics_address; /* NULL for none */
    const char *state;
    const char *notify_command; /* NULL for none */
    bool unattended;
    uint64_t session_memory;
    struct security_options security;
    struct audit_options audit;
    bool audit_stdout;
};

/* Serves until SIGTERM or SIGINT. False if it could not start. */
MUST_CHECK bool supervisor_run(const struct supervisor_options *options, struct fault *fault);
