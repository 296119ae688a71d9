/* The diagnostic log on stderr. It never holds SQL text, a host's error or a connection string. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

void log_configure(enum log_level least, bool json);
/* Names the session in every later line of this process. */
void log_set_session(const char *id);
/* One line in one write, with control characters made visible. */
PRINTF_LIKE(2, 3) void log_line(enum log_level level, const char *format, ...);
