/* The control socket. */
#pragma once

#include "base/fault.h"

MUST_CHECK bool operators_open(struct fault *fault);
void operators_tick(int64_t now_ms);
void operators_close(void);
