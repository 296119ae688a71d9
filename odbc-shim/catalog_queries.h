/* The queries of levee_catalog behind ODBC's catalog functions, and the shapes of their results. */
#pragma once

#include "odbc-shim/listing.h"

struct catalog_query {
    const struct listing_column *columns;
    /* Each ~ compares the column before it with the next argument, a LIKE pattern. */
    const char *sql;
    /* Adds what one row of the answer stands for. NULL copies the row. */
    void (*add_row)(struct listing *listing, const PGresult *answer, int row);
};

/* Arguments: schema, table, a pattern for TABLE, a pattern for VIEW. */
extern const struct catalog_query catalog_tables;
/* No arguments. These have the shape of catalog_tables. */
extern const struct catalog_query catalog_schemas, catalog_table_types;
/* Schema, table, column. */
extern const struct catalog_query catalog_columns;
/* Schema, table. */
extern const struct catalog_query catalog_primary_keys, catalog_row_identifiers, catalog_indexes,
    catalog_unique_indexes;
/* The referenced schema and table, then the referring ones. */
extern const struct catalog_query catalog_foreign_keys;

void catalog_copy_row(struct listing *listing, const PGresult *answer, int row);
