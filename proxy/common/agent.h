/* The one name under which the operator sees a client. */
#pragma once

/* Only an identity is proven; the client chooses the other two. Each is empty for none. */
static inline const char *agent_name(const char *identity, const char *application,
                                     const char *user)
{
    return *identity ? identity : *application ? application : user;
}
