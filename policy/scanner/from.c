/* The FROM clause: every place where a table can stand, and what may follow one. */
#include "policy/scanner/scan.h"

#include <string.h>

static const char join_words[] = "JOIN STRAIGHT_JOIN APPLY";
static const char join_kinds[] =
    "INNER LEFT RIGHT FULL OUTER CROSS NATURAL LOOP HASH MERGE REMOTE SEMI ANTI ASOF";
static const char locking_hints[] = "UPDLOCK XLOCK TABLOCKX";
static const char other_hints[] =
    "NOLOCK READUNCOMMITTED READCOMMITTED READCOMMITTEDLOCK REPEATABLEREAD SERIALIZABLE SNAPSHOT "
    "HOLDLOCK TABLOCK PAGLOCK ROWLOCK NOWAIT READPAST NOEXPAND INDEX FORCESEEK FORCESCAN";
/* T-SQL's functions whose first argument is a table. */
static const char functions_of_tables[] =
    "CONTAINSTABLE FREETEXTTABLE CHANGETABLE SEMANTICKEYPHRASETABLE SEMANTICSIMILARITYTABLE "
    "SEMANTICSIMILARITYDETAILSTABLE";

enum { MAX_JOIN_KINDS = 3 }; /* NATURAL LEFT OUTER */

/* How many tokens the join operator here takes; 0 if there is none. */
static int join_length(const struct scanner *scanner)
{
    int kinds = 0;

    while (kinds < MAX_JOIN_KINDS && !scan_role(scanner, kinds) &&
           scan_sees(scanner, kinds, join_kinds))
        kinds++;
    return scan_role(scanner, kinds) && scan_sees(scanner, kinds, join_words) ? kinds + 1 : 0;
}

static bool sees_hints(const struct scanner *scanner)
{
    return scanner->syntax->has_table_hints && scan_sees(scanner, 0, "(") &&
           (scan_sees(scanner, 1, other_hints) || scan_sees(scanner, 1, locking_hints));
}

/* Hints, a list of columns, or OPENJSON's WITH (...). */
static void scan_hints(struct scanner *scanner)
{
    for (size_t at = scanner->at; at < scanner->tokens->items[scanner->at].partner; at++)
        if (scanner->syntax->has_table_hints && token_in(scanner->tokens, at, locking_hints))
            scanner->statement->verbs |= VERB_UPDATE;
    scan_skip_options(scanner);
}

/* MySQL's USE INDEX FOR ORDER BY (a, b), in which ORDER and JOIN start nothing. */
static void scan_index_hint(struct scanner *scanner)
{
    scanner->at += 2;
    if (scan_accept(scanner, "FOR") && !scan_accept(scanner, "JOIN")) {
        scan_expect(scanner, "ORDER GROUP");
        scan_expect(scanner, "BY");
    }
    scan_skip_options(scanner);
}

/* The expression takes the alias after it along, which loses nothing but the alias. */
static bool scan_period(struct scanner *scanner)
{
    if (scan_accept_phrase(scanner, "FOR PORTION OF"))
        scan_identifier(scanner);
    else if (!scan_accept_phrase(scanner, "FOR SYSTEM_TIME") &&
             !(scanner->syntax->procedural && scan_accept_phrase(scanner, "AS OF")))
        return false;
    if (!scan_accept(scanner, "ALL")) {
        scan_accept(scanner, "FROM");
        scan_expression(scanner);
    }
    return true;
}

static bool scan_table_option(struct scanner *scanner)
{
    if (scan_sees(scanner, 1, "(")) {
        if (scan_accept(scanner, "WITH PARTITION")) {
            scan_hints(scanner);
            return true;
        }
        if (scanner->syntax->stacks &&
            scan_accept(scanner, "PIVOT UNPIVOT TABLESAMPLE SAMPLE REPEATABLE SEED")) {
            scanner->statement->may_be_costly = true;
            scan_group(scanner);
            return true;
        }
    }
    if (scan_sees(scanner, 1, "INDEX KEY") && scan_sees(scanner, 0, "USE FORCE IGNORE")) {
        scan_index_hint(scanner);
    } else if (scan_accept_phrase(scanner, "INDEXED BY")) {
        scan_identifier(scanner);
    } else if (scan_sees(scanner, 2, "(") && scan_sees_name(scanner, 1) &&
               scanner->syntax->stacks && scan_accept(scanner, "TABLESAMPLE")) {
        scan_advance(scanner);
        scan_group(scanner);
    } else if (sees_hints(scanner)) {
        scan_hints(scanner);
    } else {
        return scan_accept_phrase(scanner, "NOT INDEXED") ||
               scan_accept_phrase(scanner, "WITH ORDINALITY") || scan_period(scanner);
    }
    return true;
}

/* T-SQL reserves neither of these. */
static bool ends_target(const struct scanner *scanner)
{
    if (!scanner->syntax->stacks || !scan_sees(scanner, 0, "OUTPUT USING"))
        return false;
    return scan_sees(scanner, 0, "USING") || scan_sees(scanner, 2, ".") ||
           scan_sees(scanner, 1, "$action");
}

const char *scan_table_suffixes(struct scanner *scanner, size_t table)
{
    const char *alias = NULL;
    bool may_alias = true;

    while (!scan_done(scanner) && !scan_sees(scanner, 0, "WHERE , ) ON")) {
        bool pivots = scan_sees(scanner, 0, "PIVOT UNPIVOT");

        if (scan_table_option(scanner)) {
            may_alias |= pivots;
        } else if (may_alias && (scan_sees(scanner, 0, "AS") ||
                                 (scan_sees_name(scanner, 0) && !join_length(scanner) &&
                                  !ends_target(scanner)))) {
            const char *name = scan_alias(scanner, table);
            bool lists_columns = scan_sees(scanner, 0, "(") && !sees_hints(scanner);

            if (scan_sees(scanner, 0, "("))
                scan_hints(scanner);
            if (lists_columns && !alias && table != SIZE_MAX) {
                struct span *span = &scanner->statement->tables[table].alias_span;

                *span = scan_span(scanner, token_at(scanner->tokens, span->start));
            }
            alias = alias ? alias : name;
            may_alias = false;
        } else {
            break;
        }
    }
    return alias;
}

static void scan_table_argument(struct scanner *scanner)
{
    scan_open(scanner);
    if (scan_sees_name(scanner, 1))
        scan_accept(scanner, "CHANGES VERSION");
    scan_table(scanner, USE_READ);
    if (scan_accept(scanner, ","))
        scan_expressions(scanner);
    scan_close(scanner);
}

size_t scan_source_name(struct scanner *scanner)
{
    struct object_name name = scan_name(scanner);
    bool called = scan_sees(scanner, 0, "(") && !sees_hints(scanner);
    bool bare = name.parts == 1;

    if (!called && (scan_names_cte(scanner, &name) ||
                    (bare && scanner->syntax->has_dual && scan_sees(scanner, -1, "DUAL"))))
        return SIZE_MAX;
    if (!called) {
        scan_add_table(scanner, name, USE_READ);
        return scanner->statement->table_count - 1;
    }
    if (scan_sees(scanner, -1, scanner->syntax->methods)) {
        name = (struct object_name){.name = name.name, .parts = 1, .span = name.span};
        bare = true;
    }
    scan_add_function(scanner, name);
    if (bare && scanner->syntax->has_table_hints && scan_sees(scanner, -1, functions_of_tables)) {
        scan_table_argument(scanner);
    } else if (scan_sees(scanner, -1, "IDENTIFIER")) {
        scan_unexpected(scanner, "a table's own name, not a string that holds it");
    } else {
        /* SQLite's virtual tables take arguments, and T-SQL's hints look like them. */
        if (!bare || !scan_sees(scanner, -1, scanner->syntax->row_functions))
            scan_add_table(scanner, name, USE_READ);
        scan_group(scanner);
    }
    return SIZE_MAX;
}

/* A derived table, or joins in parentheses. Returns whether one of the latter has that alias. */
static bool scan_nested_source(struct scanner *scanner, const char *sought)
{
    bool found = false;

    scanner->statement->may_be_costly = true;
    if (scan_sees_query(scanner, 0) || scan_role(scanner, 0) == ROLE_STATEMENT) {
        scan_query_or_write(scanner);
    } else {
        found = scan_from(scanner, sought);
        scan_query_rest(scanner);
    }
    scan_close(scanner);
    return found;
}

static bool scan_source(struct scanner *scanner, const char *sought)
{
    size_t table = SIZE_MAX, first = scanner->at;
    bool found = false;

    if (scan_sees(scanner, 0, "LATERAL ONLY") && !scanner->syntax->strings_name &&
        (scanner->syntax->procedural
             ? scan_sees_name(scanner, 1) || scan_sees(scanner, 1, "( TABLE")
             : scan_sees(scanner, 1, "(") && scan_sees_query(scanner, 2)))
        scan_advance(scanner);
    if (scan_open(scanner)) {
        found = scan_nested_source(scanner, sought);
    } else if (scanner->syntax->procedural && scan_sees(scanner, 1, "(") &&
               scan_sees_name(scanner, 2) && scan_accept(scanner, "TABLE")) {
        scan_group(scanner);
    } else if (scan_sees_name(scanner, 0)) {
        table = scan_source_name(scanner);
    } else {
        scan_unexpected(scanner, "a table or a subquery");
    }
    const char *alias = scan_table_suffixes(scanner, table);

    scan_place_table(scanner, table, scanner->joining_targets ? PLACE_TARGET : PLACE_FROM, first);
    return found || (alias && sought && strcmp(alias, sought) == 0);
}

static bool starts_upsert(const struct scanner *scanner)
{
    return (scan_sees(scanner, 1, "DUPLICATE") && scan_sees(scanner, 2, "KEY")) ||
           (scan_sees(scanner, 1, "CONFLICT") && scan_sees(scanner, 2, "( DO ON"));
}

static void scan_join_conditions(struct scanner *scanner)
{
    for (;;) {
        if (scan_sees(scanner, 1, "(") && scan_accept(scanner, "USING")) {
            scan_skip_options(scanner);
        } else if (!starts_upsert(scanner) && scan_accept(scanner, "ON")) {
            scan_expression(scanner);
            /* Then the keyword that ended it is a column to this engine, and more tables follow. */
            if (scan_role(scanner, -1) ||
                (scan_kind(scanner, -1) == TOKEN_SYMBOL && !scan_sees(scanner, -1, ")")))
                scan_unexpected(scanner, "the rest of the join's condition");
        } else {
            return;
        }
    }
}

bool scan_from(struct scanner *scanner, const char *sought)
{
    bool found = scan_source(scanner, sought);

    while (!scan_done(scanner) && !scan_sees(scanner, 0, "WHERE")) {
        scan_join_conditions(scanner);
        int length = scan_sees(scanner, 0, ",") ? 1 : join_length(scanner);

        if (!length)
            break;
        scanner->at += (size_t)length;
        scanner->statement->may_be_costly = true;
        found |= scan_source(scanner, sought);
    }
    return found;
}
