/* One row for each dialect that the proxy can report. */
#include "odbc-shim/dialects.h"

#include <string.h>

#define STANDARD_ESCAPES                                                                           \
    .date = {"DATE ", ""}, .time = {"TIME ", ""}, .timestamp = {"TIMESTAMP ", ""}, .call = "CALL "

const struct odbc_syntax odbc_syntaxes[ODBC_DIALECTS] = {
    [ODBC_POSTGRES] = {"postgres", "\"", SQL_IC_LOWER, SQL_IC_SENSITIVE, SQL_NC_HIGH, SQL_TC_ALL,
                       SQL_TXN_READ_COMMITTED, .quotes = "'\"", .backslash_quotes = "",
                       .line_ends = "\n\r", .nested_comments = true, .postgres_strings = true,
                       .binary_prefix = "'\\x", STANDARD_ESCAPES},
    [ODBC_SQLITE] = {"sqlite", "\"", SQL_IC_MIXED, SQL_IC_MIXED, SQL_NC_LOW, SQL_TC_ALL,
                     SQL_TXN_SERIALIZABLE, .quotes = "'\"`[", .backslash_quotes = "",
                     .line_ends = "\n", .date = {"", ""}, .time = {"", ""}, .timestamp = {"", ""},
                     .binary_prefix = "X'", .call = "CALL "},
    [ODBC_MYSQL] = {"mysql", "`", SQL_IC_MIXED, SQL_IC_SENSITIVE, SQL_NC_LOW, SQL_TC_DDL_COMMIT,
                    SQL_TXN_REPEATABLE_READ, .quotes = "'\"`", .backslash_quotes = "'\"",
                    .line_ends = "\n", .hash_comments = true, .spaced_dashes = true,
                    .binary_prefix = "X'", STANDARD_ESCAPES},
    [ODBC_TSQL] = {"tsql", "\"", SQL_IC_MIXED, SQL_IC_MIXED, SQL_NC_LOW, SQL_TC_ALL,
                   SQL_TXN_READ_COMMITTED, .quotes = "'\"[", .backslash_quotes = "",
                   .line_ends = "\n\r", .nested_comments = true, .date = {"CAST(", " AS DATE)"},
                   .time = {"CAST(", " AS TIME)"}, .timestamp = {"CAST(", " AS DATETIME2)"},
                   .binary_prefix = "0x", .call = "EXEC ", .bare_arguments = true},
    [ODBC_GENERIC] = {"generic", "\"", SQL_IC_UPPER, SQL_IC_SENSITIVE, SQL_NC_HIGH, SQL_TC_DML,
                      SQL_TXN_READ_COMMITTED, .quotes = "'\"", .backslash_quotes = "",
                      .line_ends = "\n", .binary_prefix = "X'", STANDARD_ESCAPES},
};

enum odbc_dialect odbc_dialect_named(const char *name)
{
    for (enum odbc_dialect dialect = 0; name && dialect < ODBC_DIALECTS; dialect++)
        if (!strcmp(name, odbc_syntaxes[dialect].name))
            return dialect;
    return ODBC_GENERIC;
}
