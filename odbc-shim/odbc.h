/* The ODBC headers. The entry points that they declare are all that the library exports. */
#pragma once

#pragma GCC visibility push(default)
#include <sql.h>
#include <sqlext.h>
#pragma GCC visibility pop

_Static_assert(sizeof(SQLWCHAR) == 2, "wide text is UTF-16");
_Static_assert(sizeof(SQLLEN) == 8, "the driver is 64-bit");
