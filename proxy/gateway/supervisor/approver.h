/* Names the person behind a connection to the control socket, from what the kernel knows. */
#pragma once

#include <sys/socket.h>

enum { APPROVER_NAME_SIZE = 160 };

/* "alice (uid 1000)", or under sudo "alice (uid 1000) as root (uid 0)". */
void approver_name(const struct ucred *peer, char name[APPROVER_NAME_SIZE]);
