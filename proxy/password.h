/* Reads a host password from where a rule says it is. */
#pragma once

#include "base/buf.h"
#include "base/fault.h"
#include "policy/policy.h"
#include "translator/host.h"

/* The caller ends with buf_wipe(password). `fault` is for the operator, and holds no secret. */
MUST_CHECK bool password_fetch(const struct policy_password *source, struct buf *password,
                               struct fault *fault);

/* host_open with the rule's password, which is wiped afterwards. */
struct host *password_open_host(const struct policy_rule *rule, struct host_error *error);
