/*
 * What the way in which a table is stored would tell of its hidden values. Rows that are read
 * through an index come in its order, and SQLite's modules search what they have stored.
 */
#pragma once

#include "policy/hiding.h"
#include "translator/host.h"

#define STORAGE_MODULE_FAULT                                                                       \
    "and a virtual table's module would search them; read an ordinary table"

/* Sets the twin's telling_indexes, hint and uncovering, or else its fault. `table` is its name as
 * SQL. */
MUST_CHECK bool storage_read(struct host *host, const char *table, struct twin *twin,
                             struct arena *arena, struct host_error *error);
