/* Reads a host password from where a rule says it is. */
#pragma once

#include "base/buf.h"
#include "base/fault.h"
#include "policy/policy.h"
#include "translator/host.h"

/* `password` starts empty, and stays so for PASSWORD_IN_DSN. The caller ends with buf_wipe, also
 * after a failure. `fault` is for the operator, and holds no secret. SIGCHLD must not be ignored.
 */
MUST_CHECK bool password_fetch(const struct policy_password *source, struct buf *password,
                               struct fault *fault);

/* The longest that password_fetch takes. A caller with a deadline of its own adds this to it. */
int64_t password_patience_ms(const struct policy_password *source);

/* Puts a password of at most PIPE_BUF bytes in the keychain, where {"keychain": name} finds it. */
MUST_CHECK bool password_store(const char *name, const char *password, struct fault *fault);

/* host_open with the rule's password, which is wiped afterwards. */
struct host *password_open_host(const struct policy_rule *rule, struct host_error *error);
