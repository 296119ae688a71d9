/* Long-lived children, for work that may block or that faces the network. */
#pragma once

#include "proxy/gateway/supervisor/sockets.h"

/* The sync for `approval_id` has ended. NULL stands for every one that was asked for. */
typedef void sync_listener(const char *approval_id, bool on_disk);

MUST_CHECK bool helpers_start(sync_listener *on_synced, struct fault *fault);
/* The listener is called later. False if it cannot be asked for. */
MUST_CHECK bool helpers_sync(const char *approval_id);
bool helpers_reap(pid_t pid, int status);
void helpers_tick(int64_t now_ms);
/* Waits for them, briefly. */
void helpers_stop(void);

bool helpers_is_page(pid_t pid);
/* NULL if there is no approval page. */
const char *helpers_page_address(void);
