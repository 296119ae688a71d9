/*
 * What follows the name in CREATE and ALTER. Columns and options vary without end, so they are
 * passed over, but for the words that bring in another table, a query, a file or a statement.
 */
#include "policy/scanner/scan.h"

#include <string.h>

#include <strings.h>

/* MySQL's engines that keep their own rows. The others read files, servers or other tables. */
static const char *const plain_engines[] = {"InnoDB", "MyISAM",  "Aria",    "MEMORY",   "HEAP",
                                            "CSV",    "ARCHIVE", "ROCKSDB", "BLACKHOLE"};

struct definition {
    struct scanner *scanner;
    bool altering;
    size_t first;        /* the token after the object's name */
    size_t action_start; /* of ALTER: the token at which an action is due */
};

static void scan_items(struct definition *definition);

static bool starts_item(const struct definition *definition)
{
    const struct scanner *scanner = definition->scanner;

    return scanner->at == definition->first || scan_sees(scanner, -1, "( ,");
}

/* ---- Options that reach outside the database ---- */

static void scan_engine(struct scanner *scanner)
{
    scan_advance(scanner);
    scan_accept(scanner, "=");
    const char *engine = token_value(scanner->tokens, scanner->at, scanner->arena);

    for (size_t i = 0; i < COUNT_OF(plain_engines); i++) {
        if (strcasecmp(engine, plain_engines[i]) == 0) {
            scan_advance(scanner);
            return;
        }
    }
    scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                "this storage engine can read files, other servers or other tables; "
                "use InnoDB, Aria, MyISAM or MEMORY");
}

/* In an item that starts at token `item`. In one that is about a column, it is a column's name. */
static bool sees_engine(const struct definition *definition, size_t item)
{
    const struct scanner *scanner = definition->scanner;

    if (!scan_sees(scanner, 0, "ENGINE") || scanner->syntax->strings_name)
        return false;
    if (scanner->depth)
        return token_in(scanner->tokens, item, "PARTITION SUBPARTITION");
    return !definition->altering ||
           !token_in(scanner->tokens, item, "ADD DROP MODIFY CHANGE ALTER RENAME");
}

static bool sees_outside_storage(const struct scanner *scanner)
{
    return (scan_sees(scanner, 0, "DATA INDEX") && scan_sees(scanner, 1, "DIRECTORY")) ||
           (scan_sees(scanner, 0, "ORGANIZATION") && scan_sees(scanner, 1, "EXTERNAL")) ||
           (scan_sees(scanner, 0, "EXTERNAL") && scan_sees(scanner, 1, "NAME")) ||
           (!scanner->depth && scan_sees(scanner, 0, "CONNECTION LOCATION") &&
            (scan_sees(scanner, 1, "=") || scan_kind(scanner, 1) == TOKEN_STRING));
}

/* ---- Other tables ---- */

static void scan_table_list(struct scanner *scanner)
{
    scan_accept(scanner, "=");
    if (!scan_open(scanner)) {
        scan_unexpected(scanner, "tables in parentheses");
        return;
    }
    while (scan_sees_name(scanner, 0)) {
        scan_table(scanner, USE_WRITE);
        scan_accept(scanner, ",");
    }
    scan_close(scanner);
}

/* In ALTER, outside parentheses. */
static bool scan_altered_table(struct scanner *scanner)
{
    if (!scan_sees(scanner, 1, "COLUMN INDEX KEY CONSTRAINT PARTITION") &&
        (!scan_sees(scanner, 2, "TO") || scan_sees(scanner, 1, "TO")) &&
        !scan_sees(scanner, -1, "ADD COLUMN DROP") && scan_accept(scanner, "RENAME")) {
        scan_accept(scanner, "TO AS =");
        scan_table(scanner, USE_CREATE);
        return true;
    }
    if (!scanner->syntax->stacks)
        return false;
    if (scan_sees(scanner, 1, "TO PARTITION") && scan_accept(scanner, "SWITCH")) {
        while (!scan_done(scanner) && !scan_accept(scanner, "TO"))
            scan_operand(scanner);
    } else if (!scan_accept_phrase(scanner, "SWAP WITH") &&
               !scan_accept_phrase(scanner, "ATTACH PARTITION") &&
               !scan_accept_phrase(scanner, "DETACH PARTITION") &&
               !scan_accept(scanner, "INHERIT TRANSFER")) {
        return false;
    }
    scan_accept_phrase(scanner, "OBJECT ::");
    scan_table(scanner, USE_WRITE);
    return true;
}

static bool scan_other_table(struct definition *definition)
{
    struct scanner *scanner = definition->scanner;
    bool outside = !scanner->depth, procedural = scanner->syntax->procedural;

    if (scan_accept(scanner, "REFERENCES") ||
        (starts_item(definition) && scan_role(scanner, 0) && scan_accept(scanner, "LIKE")) ||
        (outside && procedural && scan_accept(scanner, "CLONE LIKE"))) {
        scan_table(scanner, USE_READ);
        scan_skip_options(scanner);
    } else if ((scan_role(scanner, 0) && scan_accept(scanner, "TABLE")) ||
               scan_accept_phrase(scanner, "HISTORY_TABLE =") ||
               scan_accept_phrase(scanner, "PARTITION OF")) {
        scan_table(scanner, USE_WRITE);
    } else if (scan_accept_phrase(scanner, "OWNED BY")) {
        scan_add_table(scanner, name_qualifier(scan_name(scanner)), USE_WRITE);
    } else if (outside && scan_sees(scanner, 1, "= (") && scan_accept(scanner, "UNION INHERITS")) {
        scan_table_list(scanner);
    } else {
        return outside && definition->altering && scan_altered_table(scanner);
    }
    return true;
}

/* ---- Queries and statements ---- */

/* MySQL needs no AS before the query. In T-SQL, one without it is a second statement. */
static bool sees_defining_query(const struct scanner *scanner)
{
    if (!scan_sees_query(scanner, 0) ||
        (scanner->syntax->stacks && !scanner->depth && !scan_sees(scanner, -1, "AS")))
        return false;
    if (scan_sees(scanner, 0, "SELECT"))
        return true;
    if (scan_sees(scanner, 0, "WITH"))
        return scan_sees(scanner, -1, "AS (") || scan_sees(scanner, 1, "RECURSIVE") ||
               (!scanner->syntax->stacks && scan_sees(scanner, 2, "AS ("));
    return scan_sees(scanner, -1, "AS (");
}

static void scan_defining_query(struct scanner *scanner)
{
    struct statement *statement = scanner->statement;
    size_t first = scanner->at;

    while (token_is(scanner->tokens, first - 1, "("))
        first--;
    if (!statement->filling_query && strcmp(statement->tag, "CREATE TABLE") == 0)
        statement->filling_query = scanner->tokens->items[first].start;
    scan_query(scanner);
    if (!scanner->depth && scan_accept(scanner, "WITH")) {
        do
            scan_expect(scanner, "CASCADED LOCAL CHECK OPTION READ ONLY NO DATA");
        while (scan_kind(scanner, 0) == TOKEN_WORD && scan_role(scanner, 0) != ROLE_STATEMENT);
        if (scan_sees(scanner, -2, "NO"))
            statement->filling_query = 0;
    }
    if (!scan_done(scanner) && !scanner->depth && scan_role(scanner, 0) != ROLE_STATEMENT)
        scan_unexpected(scanner, "the end of the query");
}

/* Whether a word that could start a statement is part of this one. */
static bool continues_definition(const struct definition *definition)
{
    const struct scanner *scanner = definition->scanner;

    if (!scanner->syntax->stacks || scanner->depth)
        return true;
    if (scan_sees(scanner, 0, "DELETE UPDATE COMMIT"))
        return (scan_sees(scanner, -1, "ON") && !scan_sees(scanner, -2, "=")) ||
               (scan_sees(scanner, -1, "COMMIT") && scan_sees(scanner, 1, "ROWS"));
    if (scan_sees(scanner, 0, "SET") && scan_sees(scanner, -1, "DELETE UPDATE CHARACTER"))
        return scan_sees(scanner, 1, "NULL DEFAULT") || scan_sees(scanner, -1, "CHARACTER");
    if (scan_sees(scanner, 0, "IF"))
        return scan_sees(scanner, -1, "ADD DROP COLUMN CONSTRAINT");
    return definition->altering && scanner->at == definition->action_start &&
           scan_sees(scanner, 0, "ADD DROP ALTER SET ENABLE DISABLE RENAME TRUNCATE MERGE");
}

/* No statement can end where an action of ALTER is due, so none can start there. */
static void note_action_start(struct definition *definition)
{
    const struct scanner *scanner = definition->scanner;
    bool after_column = (scan_sees(scanner, -2, "COLUMN") && scan_sees(scanner, -3, "ALTER")) ||
                        (scan_sees(scanner, -2, "ALTER") && !scan_sees(scanner, -1, "COLUMN"));

    if (starts_item(definition) || after_column ||
        (scan_sees(scanner, -2, "WITH") && scan_sees(scanner, -1, "CHECK NOCHECK")))
        definition->action_start = scanner->at;
}

static void note_effects(struct scanner *scanner)
{
    struct statement *statement = scanner->statement;

    if (scan_sees(scanner, 0, "CASCADE") && !scan_sees(scanner, -1, "DELETE UPDATE"))
        statement->reaches_unnamed = true;
    if (scan_sees(scanner, 0, "SET") && scan_sees(scanner, 1, "SCHEMA"))
        statement->reaches_unnamed = true;
    if (scan_sees(scanner, 1, "PARTITION") && scan_sees(scanner, 0, "DROP TRUNCATE"))
        statement->verbs |= scan_sees(scanner, 0, "DROP") ? VERB_DROP : VERB_TRUNCATE;
}

static void scan_nested_items(struct definition *definition)
{
    struct scanner *scanner = definition->scanner;

    if (!scan_sees(scanner, -1, "AS"))
        scan_check_stacked_query(scanner);
    bool is_query = scan_sees_nested_query(scanner);

    if (!scan_open(scanner))
        return;
    scan_items(definition);
    scan_close(scanner);
    /* AS (SELECT 1) UNION SELECT 2 */
    if (is_query)
        scan_query_rest(scanner);
}

static void scan_item_token(struct definition *definition)
{
    struct scanner *scanner = definition->scanner;

    note_effects(scanner);
    if (scan_sees(scanner, 0, "(")) {
        scan_nested_items(definition);
    } else if (scan_role(scanner, 0) && scan_sees(scanner, 0, "FROM JOIN")) {
        scan_unexpected(scanner, "a column, a constraint or an option");
    } else if (!scanner->depth && scanner->syntax->procedural && scan_sees(scanner, 0, "AS") &&
               scan_sees_name(scanner, 1) && !scan_sees(scanner, 1, "IDENTITY ROW")) {
        scan_unexpected(scanner, "AS before a query"); /* Teradata copies a table so */
    } else if (scan_sees_name(scanner, 0) &&
               (scan_sees(scanner, 0, "KEY INDEX UNIQUE CHECK DEFAULT COLUMN") ||
                scan_sees(scanner, -1, "KEY INDEX UNIQUE"))) {
        scan_advance(scanner); /* not a call, though parentheses may follow */
    } else {
        scan_operand(scanner);
    }
}

static void scan_items(struct definition *definition)
{
    struct scanner *scanner = definition->scanner;

    for (size_t item = scanner->at; !scan_done(scanner) && !scan_sees(scanner, 0, ") ;");) {
        item = scan_sees(scanner, -1, ",") ? scanner->at : item;
        note_action_start(definition);
        if (sees_defining_query(scanner)) {
            scan_defining_query(scanner);
            return;
        }
        if (sees_engine(definition, item))
            scan_engine(scanner);
        else if (sees_outside_storage(scanner))
            scan_refuse(scanner, REASON_DANGEROUS_PATTERN,
                        "this option reaches a file or another server; leave it out");
        else if (scan_role(scanner, 0) == ROLE_STATEMENT && !continues_definition(definition))
            return;
        else if (!scan_other_table(definition))
            scan_item_token(definition);
    }
}

void scan_definition(struct scanner *scanner, bool altering)
{
    scan_items(&(struct definition){scanner, altering, .first = scanner->at});
}
