/* Reads the --clients file again when it changes. One with a fault leaves the previous in force. */
#pragma once

/* Call it once gateway.security is loaded. */
void clients_start(void);
void clients_reload(void);
void clients_tick(void);
/* Why the file as it is now is not in force, or "". */
const char *clients_rejection(void);
