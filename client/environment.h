/* Hides the PG* variables from libpq, on one thread, without changing the process's environment. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

/* False if there are such variables and they cannot be hidden. */
MUST_CHECK bool client_environment_hide(void);
void client_environment_show(void);
