/* One client connection, served in a process of its own. */
#pragma once

#include "audit/audit.h"
#include "proxy/gateway/link/link.h"

struct security;

struct session_setup {
    int fd;
    const char *id;     /* unique in the trail */
    const char *client; /* for the trail */
    bool is_operator;   /* came through the console socket in the state folder */
    bool is_local;      /* a Unix socket or a loopback listener */
    const char *state;  /* the state folder */
    struct link *link;
    struct audit *audit;
    const struct security *security;
};

/* Returns the process's exit status. */
int session_main(const struct session_setup *setup);
