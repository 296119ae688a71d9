/* Readiness, status and metrics. */
#pragma once

#include "base/buf.h"

/* NULL if the gateway can serve, else why not. */
const char *reports_not_ready(void);
void reports_status(struct buf *out);
void reports_metrics(struct buf *out);
