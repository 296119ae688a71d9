/* The facts of one statement: what it does and what it names, whatever the policy says. */
#pragma once

#include "policy/editor.h"
#include "policy/session_command.h"

/* A name as written, unquoted and folded. Absent parts are NULL; `a..c` has three parts. */
struct object_name {
    const char *server, *database, *schema, *name;
    unsigned parts;
    struct span span;
};

enum table_role {
    TABLE_NAMED, /* a table, view or sequence */
    TABLE_INDEX, /* an index, which counts as its table */
    TABLE_TYPE,  /* a type, which counts only if it is a table's row type */
};

enum table_place {
    PLACE_OTHER,  /* in DDL, as a type, as a sequence, with arguments: no subquery can stand here */
    PLACE_FROM,   /* an item of FROM, JOIN or USING. If `written`, it may be a write's target */
    PLACE_TARGET, /* of INSERT, UPDATE, DELETE or MERGE, also inside a CTE */
    PLACE_IN,     /* SQLite's x IN t */
    PLACE_TABLE,  /* the query TABLE t */
};

struct table_ref {
    struct object_name name;
    enum table_role role;
    const char *alias; /* NULL for none */
    bool written;      /* the target of a write */
    bool created;      /* the statement brings it into being */
    bool tentative;    /* a TABLE_TYPE that is a column unless there is such a type */
    enum table_place place;
    struct span extent;     /* ONLY, the name, and the alias, hints and TABLESAMPLE after it */
    struct span alias_span; /* [AS] alias [(columns)], within the extent; empty for none */
};

enum call_form {
    CALL_FUNCTION,
    CALL_FIELD,    /* PostgreSQL's x.f, which calls f(x) if there is no such column */
    CALL_OPERATOR, /* PostgreSQL's operators can be user-defined too */
};

struct function_ref {
    struct object_name name;
    enum call_form form;
    bool on_row;         /* a CALL_FIELD whose x is certainly a whole row, so f must accept one */
    bool names_sequence; /* its first argument is a sequence that the facts account for */
};

enum reach_kind {
    /* What is dropped with CASCADE. */
    REACH_RELATION,
    REACH_COLUMN,
    REACH_CONSTRAINT,
    REACH_TYPE,
    REACH_SCHEMA,
    REACH_ROUTINE,

    REACH_TRUNCATED,        /* with CASCADE */
    REACH_SERIAL,           /* the sequence of a column, by pg_get_serial_sequence */
    REACH_NAMED_CONSTRAINT, /* in SET CONSTRAINTS, which names no table */
    REACH_KIND_COUNT,
};

/* An object through which a statement reaches tables that only the host can name. */
struct reach {
    enum reach_kind kind;
    struct object_name name; /* its schema and name alone */
    const char *member;      /* the column or constraint of that table, or NULL */
};

/* Where the row cap can go without changing what a SELECT means. */
struct row_limit {
    enum {
        ROW_LIMIT_UNKNOWN,    /* nowhere: the adapter stops fetching instead */
        ROW_LIMIT_ABSENT,     /* " LIMIT n" may be inserted at span.start */
        ROW_LIMIT_LITERAL,    /* span is the top-level row count, and `count` its value */
        ROW_LIMIT_EXPRESSION, /* span is the top-level row count, such as $1 */
    } form;
    struct span span;
    uint64_t count;
};

struct result_item {
    struct span expression; /* without the alias */
    const char *alias;      /* NULL for none */
};

/* A select list or a RETURNING list. */
struct result_list {
    struct result_item *items;
    size_t count;
};

/* The clauses of the outermost write, each without its keyword, and empty if it is absent. Of a
 * MERGE only the target is known, and T-SQL's TOP and OUTPUT are not told apart. */
struct write_clauses {
    const struct table_ref *table; /* NULL if the target is a join, a CTE or an alias */
    struct span target;            /* the table's extent, or all that MySQL joins */
    struct span columns;           /* of an INSERT, with their parentheses */
    struct span rows;              /* of an INSERT: VALUES ..., a query, MySQL's SET ... */
    struct span assignments;       /* of an UPDATE */
    struct span sources;           /* after UPDATE's FROM or DELETE's USING */
    struct span where;             /* if empty, " WHERE ..." may be inserted at its start */
    struct span order_and_limit;   /* with their keywords */
    struct span returning;
};

enum statement_kind {
    STATEMENT_REFUSED,  /* see `refusal` */
    STATEMENT_HOST,     /* for the host, in its dialect */
    STATEMENT_SESSION,  /* see `commands`; Levee runs these itself */
    STATEMENT_SNAPSHOT, /* a catalog query that Levee answers from its snapshot */
};

struct statement {
    enum statement_kind kind;
    struct lex_error refusal; /* its offset counts bytes of `source` */
    bool syntax_error;        /* refused by PostgreSQL's grammar, which a newer host may extend */

    const struct wrapper *wrapper; /* of DECLARE, PREPARE and EXECUTE (wrapper.h); else NULL */

    /* As the client sent it. */
    const char *source;
    size_t source_length;
    /* What the engine gets and the facts describe: `source` with comments blanked, drivers' syntax
     * translated and no final semicolon. Parameters are still $n. NUL-terminated. */
    const char *text;
    size_t length;
    struct tokens tokens;       /* of `text`; their dialect is the one it was read in */
    const struct text_map *map; /* how `text` came from `source`; NULL if no byte moved */

    unsigned verbs;
    enum verb lead;           /* the verb of the outermost statement */
    const char *tag;          /* the command tag without counts: "INSERT", "CREATE TABLE" */
    struct table_ref *tables; /* every mention, in order */
    size_t table_count;
    struct function_ref *functions; /* every call */
    size_t function_count;
    struct reach *reaches;
    size_t reach_count;
    unsigned parameter_count;     /* the highest $n */
    const char **parameter_casts; /* NULL, or for each $n the type of a translated cast or NULL */
    struct row_limit limit;

    uint32_t start; /* the byte at which the statement proper starts, after any EXPLAIN */
    /* The lists that give the result's columns: RETURNING, or one for each outermost SELECT of a
     * set operation. VALUES and TABLE t have none. */
    struct result_list *results;
    size_t result_count;
    struct write_clauses write;
    /* CREATE TABLE or MATERIALIZED VIEW ... AS: the byte at which the query that fills it starts.
     * 0 for any other statement, and WITH NO DATA. */
    uint32_t filling_query;

    bool explain;          /* EXPLAIN q; the other facts are those of q */
    bool explain_runs;     /* EXPLAIN ANALYZE q, or options that may mean it */
    bool reaches_unnamed;  /* DDL that reaches tables without naming them */
    bool reach_is_traced;  /* and all of those follow from `reaches` */
    bool locks_others_out; /* LOCK TABLE in any mode but ACCESS SHARE */
    bool sets_constraints; /* SET CONSTRAINTS, which may run the triggers of earlier writes */
    bool unbounded_write;  /* an UPDATE or DELETE without WHERE */
    bool may_be_costly; /* has a sort, aggregate, window, join, subquery, DISTINCT or set operation
                         */

    const struct plain_query *plain; /* on PostgreSQL (plain_query.h); NULL if it is none */

    /* Of a COPY, else NULL. The other facts are those of the statement that it stands for. */
    const struct copy *copy;

    struct session_command *commands;
    size_t command_count; /* 0 for the empty statement, else 1 */
};

/* An editor of `text`, to which the spans of the facts refer. */
struct editor statement_editor(const struct statement *statement, struct arena *arena);
/* While it is being read: gives `statement` the edited text and lexes that anew, so that what is
 * checked is what will run. Returns false after refusing the statement. */
MUST_CHECK bool statement_adopt(struct statement *statement, struct editor *editor);

/* The character of `source`, from 1, that byte `offset` of `text` came from. */
uint32_t statement_source_position(const struct statement *statement, size_t offset);

/* Makes it STATEMENT_REFUSED for a fault at byte `offset` of `text`. Always returns false. */
bool statement_refuse(struct statement *statement, enum reason reason, size_t offset,
                      const char *why);
/* The same, as multiple_statements, for one that starts at `offset`. */
bool statement_refuse_second(struct statement *statement, size_t offset);
/* Whether it did so, because a token follows a semicolon from token `first` on. */
bool statement_refuse_any_second(struct statement *statement, size_t first);
