/* Host connections whose session died. */
#pragma once

#include "proxy/gateway/supervisor/policies.h"

#include <sys/types.h>

void orphans_add(const char *session, struct snapshot *snapshot, const char *alias,
                 bool is_operator, uint64_t backend_id);
bool orphans_reap(pid_t pid, int status);
void orphans_tick(int64_t now_ms);

bool orphans_remain(void);
