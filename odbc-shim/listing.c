/* A catalog function's rows go into a PGresult of our own, so that they are fetched like any. */
#include "odbc-shim/listing.h"

#include "odbc-shim/diagnostics.h"
#include "odbc-shim/results.h"

#include <string.h>

enum { MOST_COLUMNS = 19 };

static void give_up(struct listing *listing)
{
    PQclear(listing->result);
    listing->result = NULL;
}

SQLRETURN listing_begin(struct listing *listing, struct statement *statement,
                        const struct listing_column *columns)
{
    bool is_odbc2 = statement->connection->environment->version == SQL_OV_ODBC2;
    PGresAttDesc attributes[MOST_COLUMNS];
    int count = 0;

    if (odbc_forget_statement(statement))
        return SQL_ERROR;
    for (; columns->name; columns++)
        attributes[count++] = (PGresAttDesc){
            .name = (char *)(is_odbc2 && columns->odbc2_name ? columns->odbc2_name : columns->name),
            .typid = columns->type,
            .atttypmod = -1,
        };
    *listing = (struct listing){statement, PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK)};
    if (!PQsetResultAttrs(listing->result, count, attributes))
        give_up(listing);
    return SQL_SUCCESS;
}

void listing_text(struct listing *listing, const char *text)
{
    int width = PQnfields(listing->result), cell = listing->cells++;

    if (width && !PQsetvalue(listing->result, cell / width, cell % width, (char *)text,
                             text ? (int)strlen(text) : -1))
        give_up(listing);
}

void listing_number_if(struct listing *listing, bool applies, SQLLEN number)
{
    char text[24];

    snprintf(text, sizeof text, "%ld", number);
    listing_text(listing, applies ? text : NULL);
}

void listing_number(struct listing *listing, SQLLEN number)
{
    listing_number_if(listing, true, number);
}

void listing_nulls(struct listing *listing, int count)
{
    while (count--)
        listing_text(listing, NULL);
}

void listing_type(struct listing *listing, const struct odbc_column *column, const char *name)
{
    enum odbc_family family = column->type->family;

    listing_number(listing, odbc_concise_type(listing->statement->connection, column->type));
    listing_text(listing, name);
    listing_number(listing, column->size);
    listing_number(listing, odbc_octet_length(column));
    listing_number_if(listing,
                      family == FAMILY_INTEGER || family == FAMILY_TIME ||
                          family == FAMILY_TIMESTAMP ||
                          (family == FAMILY_DECIMAL && column->declared),
                      column->digits);
}

void listing_verbose_type(struct listing *listing, const struct odbc_sql_type *type)
{
    listing_number(listing, odbc_verbose_type(type->id));
    listing_number_if(listing, odbc_datetime_code(type->id), odbc_datetime_code(type->id));
}

SQLRETURN listing_end(struct listing *listing, SQLRETURN outcome)
{
    struct statement *statement = listing->statement;

    if (outcome == SQL_SUCCESS && listing->result)
        buf_put(&statement->results, &listing->result, sizeof listing->result);
    if (!statement->results.length) {
        give_up(listing);
        return outcome == SQL_SUCCESS ? odbc_no_memory(&statement->handle) : outcome;
    }
    statement->executed = true;
    statement->affected = PQntuples(listing->result);
    return odbc_open_next_result(statement);
}
