/*
 * What the parts of the structural scanner share.
 *
 * The scanner is strict wherever a table or a verb can stand, and lenient inside expressions, whose
 * grammar it leaves to the engine. That is safe because an expression ends at every word that can
 * bring in a table or a statement, and such a word is either understood by the caller or refused.
 *
 * A scanner that has refused stays at the end of the tokens, so every loop ends by itself and no
 * caller needs to check.
 */
#pragma once

#include "policy/statement.h"

/* ---- Dialects (dialects.c) ---- */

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
    bool strings_name;       /* FROM 'secret' */
    bool in_takes_table;     /* x IN secret */
    bool dot_unreserves;     /* order.id */
    bool collates_names;     /* names that differ in width or padding may be equal */
    bool names_by_text;      /* an unnamed column is named after its expression */
    bool into_creates;       /* SELECT INTO makes a table */
    bool joins_targets;      /* UPDATE a, b and DELETE a, b FROM */
    bool targets_aliases;    /* the target of a write may be an alias or a CTE */
    bool schema_is_database; /* and takes its tables with it */
    bool knows_indexes;      /* the host can tell an index's table */
    bool body_takes_batch;   /* a routine runs to the end of the text */
    bool procedural;         /* PL/SQL: declarations before BEGIN, and a final semicolon */
};

const struct syntax *syntax_of(enum dialect dialect);

/* ---- Keywords (keywords.c) ---- */

enum role {
    ROLE_NONE,      /* a name, or a word that cannot matter */
    ROLE_OPERATOR,  /* part of an expression, and never a name */
    ROLE_CLAUSE,    /* ends an expression */
    ROLE_STATEMENT, /* ends an expression, and starts a statement */
};

/* Of the TOKEN_WORD at `at`. */
enum role keyword_role(const struct tokens *tokens, size_t at);

/* ---- The cursor (cursor.c) ---- */

struct scanner {
    struct statement *statement;
    const struct tokens *tokens;
    const struct syntax *syntax;
    struct arena *arena;
    const enum role *roles; /* one for each token, and for the end */
    size_t at;
    unsigned depth; /* of parentheses */

    struct cte *ctes;              /* the innermost one in scope */
    struct cte **cte_buckets;      /* by name; NULL before the first */
    const struct cte *hidden_ctes; /* this one and those outside it are out of sight; or NULL */
    const char *home_schema;       /* where DDL may also look for a bare name */
    struct editor editor;          /* calls that ask for the host's login */
    bool needs_terminator;
    unsigned result_depth;            /* at which a select list gives the statement's result */
    struct write_clauses inner_write; /* of a write in parentheses, which nobody asks for */
    bool joining_targets;             /* the tables here are those of MySQL's UPDATE a, b */
};

/* Finds the keywords of `statement`, and refuses unbalanced parentheses. */
struct scanner scan_start(struct statement *statement, struct arena *arena);

void scan_refuse(struct scanner *scanner, enum reason reason, const char *why);
/* Refuses the current token, in whose place `expected` would have been accepted. */
void scan_unexpected(struct scanner *scanner, const char *expected);
void scan_refuse_second(struct scanner *scanner);

static inline bool scan_done(const struct scanner *scanner)
{
    return scanner->at >= scanner->tokens->count;
}

/* The bytes from token `first` up to the current one. */
static inline struct span scan_span(const struct scanner *scanner, size_t first)
{
    return token_span(scanner->tokens, first, scanner->at);
}

/* These look `ahead` tokens from the current one, or back if that is negative. */
bool scan_sees(const struct scanner *scanner, int ahead, const char *spellings);
enum token_kind scan_kind(const struct scanner *scanner, int ahead);
enum role scan_role(const struct scanner *scanner, int ahead);
/* Whether the token could be a name. */
bool scan_sees_name(const struct scanner *scanner, int ahead);

/* These consume what they find. `phrase` is words that must all follow, in order. */
bool scan_accept(struct scanner *scanner, const char *spellings);
bool scan_accept_phrase(struct scanner *scanner, const char *phrase);
void scan_expect(struct scanner *scanner, const char *spellings);
void scan_advance(struct scanner *scanner);
bool scan_open(struct scanner *scanner);
void scan_close(struct scanner *scanner);
/* Passes parentheses that hold only column names or options, if there are any. */
void scan_skip_options(struct scanner *scanner);

/* ---- Names (names.c) ---- */

enum table_use { USE_READ, USE_WRITE, USE_CREATE };

/* One unqualified name, or "" after refusing. */
const char *scan_identifier(struct scanner *scanner);
/* A name of up to four parts. Stops before `.*`. */
struct object_name scan_name(struct scanner *scanner);
/* The name without its last part: the table of a column. */
struct object_name name_qualifier(struct object_name name);
/* The result is valid until the next table is added. */
struct table_ref *scan_add_table(struct scanner *scanner, struct object_name name,
                                 enum table_use use);
struct table_ref *scan_table(struct scanner *scanner, enum table_use use);
void scan_add_function(struct scanner *scanner, struct object_name name);
/* The table at that index, or none for SIZE_MAX, stands from token `first` to here. */
void scan_place_table(struct scanner *scanner, size_t table, enum table_place place, size_t first);
/* [AS] name, which becomes the alias of that table unless it has one. */
const char *scan_alias(struct scanner *scanner, size_t table);
/* Marks the tables from index `first` on as written. */
void scan_mark_written(struct scanner *scanner, size_t first);

void cte_declare(struct scanner *scanner, const char *name);
/* Ends the scope of those declared since `outer` was the innermost. */
void cte_leave(struct scanner *scanner, const struct cte *outer);
bool cte_in_scope(const struct scanner *scanner, const struct object_name *name);

/* ---- Expressions (expression.c, identity.c) ---- */

/* Up to a comma, a closing parenthesis or a keyword that ends it. */
void scan_expression(struct scanner *scanner);
void scan_expressions(struct scanner *scanner);
/* One token of an expression, or the name, call or parentheses that it starts. */
void scan_operand(struct scanner *scanner);
/* Parentheses that hold expressions or a query. */
void scan_group(struct scanner *scanner);
/* Refuses a query in parentheses that follows a complete value, where T-SQL runs it by itself. */
void scan_check_stacked_query(struct scanner *scanner);

/* Replaces user() and its kin, if one stands here. */
bool scan_identity(struct scanner *scanner);
/* Keeps the name of a result column without an alias, whose text is being replaced. */
void scan_keep_column_name(struct scanner *scanner, struct span column);

/* ---- Queries (query.c, from.c) ---- */

bool scan_sees_query(const struct scanner *scanner, int ahead);
/* The same, here, inside one or more opening parentheses. */
bool scan_sees_nested_query(const struct scanner *scanner);
void scan_query(struct scanner *scanner);
/* A query or a write, with its WITH. Returns its verb, which is noted unless it is SELECT. */
enum verb scan_query_or_write(struct scanner *scanner);
/* What may follow a query in parentheses: set operations, ORDER BY, LIMIT. */
void scan_query_rest(struct scanner *scanner);
/* A select list or RETURNING. `is_result` if its columns are the statement's. */
void scan_result_columns(struct scanner *scanner, bool is_result);
void scan_top(struct scanner *scanner);
/* WHERE, ORDER BY and the like. */
void scan_clauses(struct scanner *scanner);

/* Tables and their joins. Returns whether one of them has the alias `sought`, which may be NULL. */
bool scan_from(struct scanner *scanner, const char *sought);
/* A table, CTE or table-valued function. Returns its index in the tables, or SIZE_MAX. */
size_t scan_source_name(struct scanner *scanner);
/* What follows a table's name. Returns its alias or NULL, and gives it to `table`, an index in the
 * tables or SIZE_MAX. */
const char *scan_table_suffixes(struct scanner *scanner, size_t table);

/* ---- Other statements. Each starts at its first word. ---- */

/* write.c: INSERT, REPLACE, UPDATE, DELETE or MERGE; 0 if none starts here. */
unsigned scan_write(struct scanner *scanner);

/* ddl.c */
void scan_create(struct scanner *scanner);
void scan_alter(struct scanner *scanner);
void scan_drop(struct scanner *scanner);
void scan_truncate(struct scanner *scanner);
void scan_rename(struct scanner *scanner);
void scan_comment(struct scanner *scanner);
/* definition.c: what follows the name in CREATE or ALTER. */
void scan_definition(struct scanner *scanner, bool altering);

/* grant.c */
void scan_grant(struct scanner *scanner);

/* routine.c */
void scan_call(struct scanner *scanner);
void scan_block(struct scanner *scanner);
/* From after the name of a routine, or the table of a trigger, to the end of its body. */
void scan_routine_body(struct scanner *scanner);
/* Puts back the final semicolon, for an engine that needs it. */
void scan_keep_terminator(struct scanner *scanner);
