/* Reads a data source's settings as its driver will. */
#pragma once

#include "translator/odbc/connection_string.h"

/* From the connection string, else from the source's section of odbc.ini; "" if neither has it. */
const char *odbc_ini_value(const struct odbc_source *source, const char *key, struct arena *arena);
