/*
 * A COPY is read as the statement that it stands for, so that every check and filter meets an
 * ordinary one. Its text becomes:
 *
 *   COPY (q) TO STDOUT         q
 *   COPY t (a) TO STDOUT       SELECT "a" FROM ONLY t
 *   COPY t (a) FROM STDIN      INSERT INTO t ("a") SELECT, whose write.rows stand for the data
 *
 * What is left over is here. All but the query and the names is PostgreSQL's SQL on every host.
 */
#pragma once

#include "policy/copy_options.h"
#include "policy/facts.h"

struct copy {
    bool loads;                  /* FROM STDIN */
    struct copy_columns columns; /* `all` for a table without a list; empty for a query */
    struct copy_options options;
    bool has_condition; /* FROM STDIN WHERE */
    /* For a PostgreSQL host that loads: the words before the table, and those after the columns. */
    const char *opening, *closing;
    struct tokens written; /* of statement.source, for the policy's patterns */
};

bool copy_is_next(const struct tokens *tokens);
/* Reads a COPY from tokens that may end in a lexical error. Drops the tokens of its options, and
 * adds the edits that make the ordinary statement. NULL after refusing the statement. */
const struct copy *copy_read(struct statement *statement, struct editor *editor);
/* Gives the analysed statement its `copy`, or refuses it if it yields no rows to copy. */
void copy_attach(struct statement *statement, const struct copy *copy);
