/* What differs between the grammars that the scanner reads, beyond their keywords. */
#pragma once

#include "policy/terms.h"

enum cte_sight {
    CTE_SEES_EARLIER, /* and itself under RECURSIVE */
    CTE_SEES_ITSELF,  /* and the earlier ones */
    CTE_SEES_ALL,
};

/* Lists are words separated by spaces, as token_in takes them. */
struct syntax {
    enum cte_sight cte_sight;
    const char *select_options;
    const char *identity_words, *identity_calls; /* these would tell the host's login */
    const char *row_functions;                   /* built in, and stand where a table does */
    const char *methods;                         /* column.method() is no function of a schema */
    bool stacks;                                 /* a statement can follow without a semicolon */
    bool has_limit, has_dual, has_blocks;
    bool has_double_colon;
    bool has_table_hints;  /* t (NOLOCK) */
    bool cte_ignores_case; /* elsewhere that depends on the server */
    /* MariaDB may take an outer CTE's name for a table in an inner WITH, or an inner ORDER BY. */
    bool has_cte_blind_spots;
    bool strings_name;        /* FROM 'secret' */
    bool in_takes_table;      /* x IN secret */
    bool dot_unreserves;      /* order.id */
    bool collates_names;      /* names that differ in width or padding may be equal */
    bool splits_quoted_names; /* Virtuoso reads "a.b" as a.b */
    bool names_by_text;       /* an unnamed column is named after its expression */
    bool into_creates;        /* SELECT INTO makes a table */
    bool joins_targets;       /* UPDATE a, b and DELETE a, b FROM */
    bool targets_aliases;     /* the target of a write may be an alias or a CTE */
    bool schema_is_database;  /* and takes its tables with it */
    bool knows_indexes;       /* the host can tell an index's table */
    bool body_takes_batch;    /* a routine runs to the end of the text */
    bool procedural;          /* PL/SQL: declarations before BEGIN, and a final semicolon */
};

const struct syntax *syntax_of(enum dialect dialect);
