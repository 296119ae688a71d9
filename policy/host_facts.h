/*
 * What the decision needs to know of the host. policy/ fetches nothing: a session has its adapter
 * look up the names of one statement, and `levee check` passes the static part alone.
 */
#pragma once

#include "policy/terms.h"

#include <stddef.h>
#include <stdint.h>

struct qualified_name {
    const char *schema, *name;
};

enum relation_kind {
    RELATION_MISSING,
    RELATION_TABLE,
    RELATION_VIEW, /* or anything else whose cost its own size does not tell */
    RELATION_INDEX,
    RELATION_SEQUENCE,
    RELATION_TYPE, /* a TABLE_TYPE that exists, and is not a table's row type or made of one */
};

/* What masks and comparisons need to know of a type. */
enum column_kind {
    COLUMN_OTHER,
    COLUMN_TEXT,
    COLUMN_INTEGER,
    COLUMN_NUMBER,
    COLUMN_DATE,
    COLUMN_TIMESTAMP,
    COLUMN_PLAIN /* another that compares without fail: boolean, uuid, time */
};

struct schema_column {
    const char *name;
    const char *host_type; /* in the host's spelling: "varchar(40)" */
    uint32_t type;         /* the PostgreSQL type and modifier that its values arrive as */
    int32_t modifier;
    bool nullable;
    bool generated;                      /* the host computes it from other columns of its row */
    const char *default_value, *comment; /* NULL for none */

    /* From host_list_columns alone. */
    enum column_kind kind;
    bool in_key;            /* the primary key has it */
    bool is_invisible;      /* MySQL leaves it out of * */
    int32_t max_characters; /* of COLUMN_TEXT; 0 for any number */
    const char *value_type; /* PostgreSQL: as a cast spells it, and beneath any domain */
    const char *collation;  /* as COLLATE takes it; NULL for the type's own */
    const char
        *generation; /* the expression of a generated column; NULL if the host does not tell */
};

/* A column of a unique key that holds for the whole table. A key's columns stand together. */
struct unique_column {
    uint32_t key; /* tells the table's keys apart */
    const char *name;
    uint32_t type;
};

struct relation_fact {
    enum relation_kind kind;
    /* Where the host resolves the name; for a missing one, where it would be created. */
    const char *schema;
    /* Tables that it counts as too: an index's or owned sequence's table, and all their parents. */
    const struct qualified_name *owners;
    size_t owner_count;
    /* Tables that reading it reads too: its partitions and children, and their other parents. */
    const struct qualified_name *children;
    size_t child_count;
    bool is_partitioned;
    bool is_foreign; /* a RELATION_VIEW that is another server's table */
    /* A table that is made from others: a materialized view, or in SQLite a virtual or shadow table
     * that shows its owners. */
    bool is_derived;
    bool cannot_undo; /* its engine has no transactions, as MyISAM has none */
    int64_t rows;     /* an upper estimate with its children, or -1 */
    /* Looked up only for a plain query, and not for a session's first statement. */
    const struct unique_column *key_columns;
    size_t key_column_count;
    /* In the relation's own order. There are none until host_resolve_columns has been called. */
    const struct schema_column *columns;
    size_t column_count;
    /* From twins_resolve. */
    const struct twin *twin;        /* NULL if the rule hides nothing in it */
    const struct twin_use *use;     /* of the twin, where a subquery can stand */
    bool reads_nothing_hidden;      /* a view whose definition is known to */
    const struct write_site *write; /* NULL unless a write changes it */
};

/* The least trusted of the functions that a call could resolve to; ordered by that. */
enum function_origin {
    FUNCTION_NOT_LISTED, /* the host lists none: an error there, or an engine's own built-in */
    FUNCTION_BUILT_IN,
    FUNCTION_EXTENSION_C, /* an extension's C function */
    FUNCTION_USER_DEFINED,
};

struct function_fact {
    enum function_origin origin;
    const char *schema;    /* NULL if not listed */
    const char *extension; /* that it belongs to, or NULL */
    bool is_volatile;      /* any candidate is */
    bool is_aggregate;     /* any candidate is */
};

struct reached_table {
    struct qualified_name name;
    bool is_dependent; /* it is temporary, or belongs to another table that is listed too */
};

struct reach_fact {
    const struct reached_table *tables;
    size_t count;
};

struct host_facts {
    enum dialect dialect;
    const char *default_schema;
    const char *search_path; /* as SHOW gives it */
    unsigned major_version;  /* of a PostgreSQL host; else 0 */
    /* One for each of statement.tables and statement.functions. NULL if the host cannot be asked.
     */
    const struct relation_fact *relations;
    const struct function_fact *functions;
    /* One for each of statement.reaches, or NULL. */
    const struct reach_fact *reaches;
    bool reaches_are_old; /* they are as the transaction's snapshot has them */
    unsigned modes;       /* of enum sql_mode */
    bool are_recalled;    /* some are old, and yet to be confirmed: see host_resolve */
};
