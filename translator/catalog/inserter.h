/* A prepared INSERT into the snapshot that stays failed once it fails. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct inserter {
    sqlite3_stmt *statement;
    bool failed;
};

struct inserter inserter_begin(sqlite3 *database, const char *sql);
/* `types` has an s for each string that follows and an i for each int64_t. Yields RETURNING's. */
int64_t inserter_put(struct inserter *inserter, const char *types, ...);
/* Whether every row went in. */
bool inserter_end(struct inserter *inserter);
