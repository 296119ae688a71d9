/* Builds a table's details from rows of text, which each engine fetches in its own way. */
#pragma once

#include "translator/host.h"

const char *const *odbc_row(const struct host_rows *rows, size_t row);
const char *odbc_unless_empty(const char *text);

/* A row of: index name, unique (0 or 1), primary (0 or 1), column. An index's rows are adjacent. */
void odbc_add_index_column(struct schema_table *table, const char *const *row, struct arena *arena);
/* A row of: key name, target schema, target table, column, target column, update and delete rule.
 * A key's rows are adjacent. */
void odbc_add_key_column(struct schema_table *table, const char *const *row, struct arena *arena);
