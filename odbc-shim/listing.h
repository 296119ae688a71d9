/* Builds the result of a catalog function, in the shape that ODBC prescribes. */
#pragma once

#include "odbc-shim/statement.h"

/* Each list ends with a column without a name. */
struct listing_column {
    const char *name;
    uint32_t type;
    const char *odbc2_name; /* if that differs */
};

struct listing {
    struct statement *statement;
    PGresult *result; /* NULL once memory has run out */
    int cells;
};

/* Makes way for the listing on the statement. */
MUST_CHECK SQLRETURN listing_begin(struct listing *listing, struct statement *statement,
                                   const struct listing_column *columns);
/* Cells fill rows in order. */
void listing_text(struct listing *listing, const char *text);
void listing_number(struct listing *listing, SQLLEN number);
void listing_number_if(struct listing *listing, bool applies, SQLLEN number);
void listing_nulls(struct listing *listing, int count);
/* DATA_TYPE, TYPE_NAME, COLUMN_SIZE, BUFFER_LENGTH and DECIMAL_DIGITS. */
void listing_type(struct listing *listing, const struct odbc_column *column, const char *name);
/* SQL_DATA_TYPE and SQL_DATETIME_SUB. */
void listing_verbose_type(struct listing *listing, const struct odbc_sql_type *type);
/* Opens the statement's cursor on it, or drops it if `outcome` is a failure. */
SQLRETURN listing_end(struct listing *listing, SQLRETURN outcome);
