/* The Model Context Protocol over stdin and stdout. */
#pragma once

#include "client/connect.h"

/* Returns when stdin has ended and the calls in progress are answered or withdrawn. */
void mcp_serve(const struct client_settings *settings);
